"""The page, in a real browser."""

import random

import pytest

import blindner
from blindner import Document, ReadOptions, Sentence
from blindner.report.layout import printable
from tests.report.reports import NAMES, VERSION_1, awkward, stored, without_spans


def sentences_of(system, domain, column):
    path = VERSION_1 / "lodo/predictions" / system / f"{domain}.conll"
    corpus = blindner.load_corpus(path, ReadOptions(tag_column=column))
    return [sentence for document in corpus.documents for sentence in document.sentences]


def test_the_page_answers_the_five_questions_in_order(show):
    report = stored("lodo")
    page = show(report)
    starts = [" ".join(text[1:].split()[:2]) for text in page.locator("h2").all_inner_texts()]
    assert starts == ["Which system", "Why is", "Where do", "What changed?", "What did"]
    assert f"{report.f1('joint'):.2f}" in page.locator("#better table").first.inner_text()
    for section, words in {
        "hard": ["Blind gap", "Unseen words", "Unseen mentions", "Topic divergence", "Type mix"],
        "errors": ["unseen", "2 tokens", "Capitalised", "spurious", "Confusion", "confidence"],
        "changed": ["Top words", "joint: joint.gamma"],
        "saw": ["NER-LDA", "the sample's text", "numpy", "Seeds", "features.groups"],
    }.items():
        text = page.locator(f"#{section}").inner_text()
        assert [word for word in words if word not in text] == []
    widths = page.evaluate("[...document.images].map(image => image.naturalWidth)")
    assert len(widths) == 2
    assert all(widths)


def test_the_forest_draws_each_interval_to_scale_with_holms_p(show):
    report = stored("lodo")
    comparison = report.to_dict()["comparison"]
    forest = show(report).locator(".forest").first

    def middle(locator):
        box = locator.bounding_box()
        return box["x"] + box["width"] / 2

    ticks = {float(t.inner_text()): middle(t) for t in forest.locator(".track span").all()}
    per_point = (ticks[max(ticks)] - ticks[min(ticks)]) / (max(ticks) - min(ticks))
    rows = (*comparison["domains"], *comparison["means"])
    cells = [cell for row in rows for cell in row["cells"].values() if cell["delta"] is not None]
    raw = sorted(min(cell["p_better"], cell["p_worse"]) for cell in cells)
    lines = forest.locator(".line:not(.head)").all()
    for system, line in zip(report.systems[1:], lines, strict=True):
        cell, bar = comparison["means"][0]["cells"][system], line.locator("i").bounding_box()
        drawn = [bar["x"], bar["x"] + bar["width"], middle(line.locator("b"))]
        wanted = [ticks[0] + per_point * value for value in (*cell["interval"], cell["delta"])]
        assert drawn == pytest.approx(wanted, abs=1)
        smaller = min(cell["p_better"], cell["p_worse"])
        holm = min(1, max((len(raw) - rank) * p for rank, p in enumerate(raw) if p <= smaller))
        assert line.inner_text().split()[-1] == f"{holm:.4f}"


def test_the_filters_show_just_the_sentences_that_changed(show):
    report = stored("lodo")
    page, domain = show(report), report.domains[0]
    gold = sentences_of("crf", domain, 2)
    before, after = (sentences_of(system, domain, 3) for system in ("crf", "joint"))
    changed = [
        {" ".join(truth.tokens[start:end]) + f" {kind}" for start, end, kind in new.spans}
        for truth, old, new in zip(gold, before, after, strict=True)
        if any(span.type == "PER" for span in set(old.spans) ^ set(new.spans))
    ]
    assert changed
    for name, value in {"system": "joint", "domain": domain, "type": "PER"}.items():
        page.select_option(f"[name={name}]", value)
    while page.locator("#more").is_visible():
        page.click("#more")
    cards = page.locator("article").all()
    marked = [set(card.locator("dd").last.locator("mark").all_inner_texts()) for card in cards]
    assert sorted(map(sorted, marked)) == sorted(map(sorted, changed))
    assert page.inner_text("#shown") == f"Showing {len(changed)} of {len(changed)} sentences."


def test_choosing_a_domain_shows_its_errors(show):
    report = stored("lodo")
    page, outcome = show(report), report.to_dict()["outcomes"][0]
    page.select_option("#errors select", label=outcome["domain"])
    row = page.locator("#errors tr:visible", has_text="PER").first.inner_text().split()
    scores = outcome["by_type"]["PER"]
    assert row[:3] == ["PER", str(scores["gold"]), f"{scores['f1']:.2f}"]


@pytest.mark.parametrize("name", ["lodo", "multidomain"])
def test_the_page_fits_a_phone(show, name):
    page = show(stored(name))
    page.set_viewport_size({"width": 375, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 375


def test_names_and_tokens_stay_text(show):
    page = show(awkward())
    assert (page.locator("script").count(), page.locator("img").count()) == (2, 0)
    assert page.title().endswith(NAMES[0])
    for name in map(printable, NAMES):
        assert name in page.locator("#better table").first.text_content()
        page.select_option("[name=type]", name)
        assert page.locator("article mark.right").first.text_content() == f"{name} {name}"


def test_a_large_corpus_is_sampled_to_fit_and_keeps_its_rare_types(show, tmp_path):
    rng = random.Random(0)

    def sentence(kind):
        return Sentence([f"词{rng.getrandbits(100)}" for _ in range(40)], [(20, 21, kind)])

    gold = [Document([sentence("X") for _ in range(50)]) for _ in range(80)]
    gold.append(Document([Sentence(["needle"], [(0, 1, "RARE")])]))
    page = show(blindner.compare(gold, without_spans(gold), gold))
    assert 1_500_000 < (tmp_path / "page.html").stat().st_size < 2_000_000
    assert "of 4001 sentences; the page holds a sample" in page.inner_text("#shown")
    page.select_option("[name=type]", "RARE")
    assert "needle" in page.inner_text("article")
