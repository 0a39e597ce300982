"""Sentences of features in every form that python-crfsuite takes, with labels to learn."""

import numpy as np

LABELS = ["O", "B-PER", "I-PER", "B-ORT", "é x"]
FORMS = ["dicts", "lists", "nested", "real", "sparse real"]


def token_features(form, words, i, random):
    word, before = f"w{words[i]}", f"w{words[i - 1]}" if i else "<s>"
    if form == "lists":
        return ["bias", f"word={word}", f"suffix={word[-1]}", f"-1:word={before}", word, before]
    features = {
        "bias": 1.0,
        "word": word,
        "word.upper()": word.upper(),
        "suffix": word[-1],
        "even": words[i] % 2 == 0,
        "-1:word": before,
        "-1:suffix": before[-1],
    }
    if form == "nested":
        features["near"] = {"words": [word, before], "set": {word[-1]}, "deep": {"x": {word: 2}}}
    if form == "real":
        features["vector"] = {f"d{k}": np.sin(words[i] * k) for k in range(1, 11)}
        features |= {"noise": random.normal(), "length": len(words), "negative": -1}
    if form == "sparse real":
        features[f"idf {word}"] = random.uniform(-0.5, 2)
    return features


def sentences(form="dicts", count=200, seed=0):
    random = np.random.default_rng(seed)
    features, labels = [], []
    for length in random.integers(1, 12, size=count):
        words = (random.zipf(1.2, length) % 60).tolist()
        tags = [LABELS[w % 5 if random.random() < 0.85 else random.integers(5)] for w in words]
        # I-PER follows B-PER alone, so some transitions are never seen.
        for i, tag in enumerate(tags):
            tags[i] = "O" if tag == "I-PER" and tags[max(0, i - 1)] != "B-PER" else tag
        features.append([token_features(form, words, i, random) for i in range(length)])
        labels.append(tags)
    return features, labels
