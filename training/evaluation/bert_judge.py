"""FS-StyleCap's judge of style accuracy: a fine-tuned BERT. The paper gives no settings, so these are common ones."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch.nn import functional

from engine.errors import ModelError
from engine.model.bases import Report, base_folder, silent
from engine.model.bundle import BaseModel
from training.evaluation.data import Progress, no_progress
from training.evaluation.judges import Classifier, Labelled

BERT = BaseModel("google-bert/bert-base-uncased", "86b5e0934494bd15c9632b12f734a8a67f723594")
MOST_TOKENS = 64


def bert_folder(report: Report = silent) -> Path:
    try:
        return base_folder(BERT, report)
    except ModelError as error:
        raise ModelError(
            f"The judge's base model {BERT.name} is not on this machine and could not be downloaded. "
            "Run this again when online, or give a folder that holds it as --judge-model DIR."
        ) from error


@dataclass(frozen=True)
class BertTrainer:
    """Call it with labelled text to get a judge. `folder` holds a pretrained encoder and its tokenizer."""

    folder: Path
    device: str = "cpu"
    progress: Progress = no_progress
    epochs: int = 3
    batch_size: int = 32
    learning_rate: float = 2e-5

    def __call__(self, labelled: Labelled) -> Classifier:
        labels = sorted({label for _, label in labelled})
        with torch.random.fork_rng(devices=[] if self.device == "cpu" else [torch.cuda.current_device()]):
            torch.manual_seed(0)
            tokenizer, model = self.load(len(labels))
            targets = torch.tensor([labels.index(label) for _, label in labelled], device=self.device)
            self._fit(tokenizer, model, [text for text, _ in labelled], targets)

        @torch.inference_mode()
        def judge(texts: Sequence[str]) -> list[str]:
            batches = (texts[start : start + self.batch_size] for start in range(0, len(texts), self.batch_size))
            return [labels[n] for batch in batches for n in self._logits(tokenizer, model, batch).argmax(1).tolist()]

        return judge

    def load(self, labels: int = 2) -> tuple[Any, Any]:
        """The tokenizer, and the encoder under a new classifying layer."""
        from transformers import AutoModelForSequenceClassification, AutoTokenizer
        from transformers.utils import logging

        logging.set_verbosity_error()  # it would warn that the classifying layer is untrained
        logging.disable_progress_bar()
        try:
            tokenizer = AutoTokenizer.from_pretrained(self.folder, local_files_only=True)
            model = AutoModelForSequenceClassification.from_pretrained(
                self.folder, num_labels=labels, ignore_mismatched_sizes=True, local_files_only=True
            )
        except Exception as error:  # transformers, tokenizers and safetensors each raise their own kinds
            cause = (str(error).strip() or type(error).__name__).splitlines()[0]
            raise ModelError(f"{self.folder} does not hold a BERT with its tokenizer: {cause}") from error
        return tokenizer, model.to(self.device)

    def _fit(self, tokenizer: Any, model: Any, texts: Sequence[str], targets: torch.Tensor) -> None:
        batches = [rows for _ in range(self.epochs) for rows in torch.randperm(len(texts)).split(self.batch_size)]
        optimizer = torch.optim.AdamW(model.parameters(), self.learning_rate)
        schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1.0, 0.0, len(batches))
        balance = 1 / targets.bincount().float()
        model.train()
        with self.progress(len(batches), "Training the judge") as advance:
            for rows in batches:
                logits = self._logits(tokenizer, model, [texts[row] for row in rows.tolist()])
                functional.cross_entropy(logits, targets[rows], weight=balance).backward()
                torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
                optimizer.step()
                schedule.step()
                optimizer.zero_grad()
                advance(1)
        model.eval()

    def _logits(self, tokenizer: Any, model: Any, texts: Sequence[str]) -> torch.Tensor:
        tokens = tokenizer(list(texts), padding=True, truncation=True, max_length=MOST_TOKENS, return_tensors="pt")
        return model(**tokens.to(self.device)).logits
