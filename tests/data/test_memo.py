from blindner.data.memo import Memo


def test_a_memo_keeps_only_a_few_short_texts():
    asked = []
    memo = Memo(lambda text: asked.append(text) or len(text), most=3)
    assert [memo[text] for text in ("a", "bb", "a", "x" * 100)] == [1, 2, 1, 100]
    assert asked == ["a", "bb", "x" * 100] and list(memo) == ["a", "bb"]
    for size in range(20):
        assert memo["y" * size] == size and len(memo) <= 3
