from engine.model.phrases import PhraseBook, Phrasing, runs_of

DOG, CAT, FLAP = 50, 51, 52
THOUGHT = [10, 11, 12, 13, 14]
BOOK = PhraseBook.from_bytes(PhraseBook.of(runs_of([9, DOG, *THOUGHT], {DOG}) | runs_of([7, 12, 20], ())).to_bytes())


def novelties(tokens, slots=(), given=frozenset()):
    phrasing, context, found = Phrasing(BOOK, frozenset(slots), given), (), []
    for token in tokens:
        context, novelty = phrasing.step(context, token)
        found.append(novelty)
    return found[1:]


def test_a_known_thought_is_known_after_any_subject():
    assert not any(novelties([9, CAT, FLAP, *THOUGHT], {CAT, FLAP}))
    assert novelties([9, CAT, *THOUGHT])[0] == 1


def test_a_splice_is_less_novel_than_a_jump():
    assert 0 < novelties([10, 11, 12, 20])[-1] < novelties([10, 11, 12, 21])[-1] == 1


def test_the_examples_runs_count_as_known():
    assert not any(novelties([30, 31, 32], given=runs_of([30, 31, 32], ())))
