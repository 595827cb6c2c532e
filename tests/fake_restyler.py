"""A stand-in for the model in the tests of `restyle` and `style`."""

from engine.values import Styled
from stylecap import loading


class FakeRestyler:
    """Tags each caption with its style, and records what it was asked."""

    def __init__(self, monkeypatch):
        self.loads, self.calls = [], []
        self.before_call = lambda: None
        monkeypatch.setattr(loading, "load_captioner", self.load)

    def load(self, model, runtime, report, pictures):
        assert not pictures, "restyling needs no image encoder"
        self.loads.append((model, runtime))
        return self

    def restyle(self, plains, style, wording):
        self.before_call()
        self.calls.append((list(plains), style, wording))
        results = []
        for plain in plains:
            caption = f"{plain} <{style.name}>" if style else plain
            others = [f"{caption} {number}" for number in range(2, wording.variants + 1)]
            results.append(Styled(caption, (caption, *others) if others else (), 0.5))
        return results
