"""A Hugging Face encoder, fine-tuned on each fold's sources. It needs torch and transformers.

blindner lodo --plugin examples/huggingface_ner.py --systems crf,FineTuned --device cuda
"""

import random

import torch
import transformers

from blindner import Sentence

IGNORED = -100


class FineTuned:
    """Take a `model` that was not trained on entities: one that was may have seen the target."""

    def __init__(
        self,
        seed=0,
        device="cpu",
        model="google-bert/bert-base-cased",
        epochs=3,
        learning_rate=5e-5,
        batch_size=16,
    ):
        self.seed, self.device, self.name = seed, device, model
        self.epochs, self.learning_rate, self.batch_size = epochs, learning_rate, batch_size

    def fit(self, documents):
        transformers.set_seed(self.seed)
        sentences = [sentence for document in documents for sentence in document.sentences]
        self.tags = sorted({tag for sentence in sentences for tag in sentence.tags})
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(
            self.name, add_prefix_space=True
        )
        self.model = transformers.AutoModelForTokenClassification.from_pretrained(
            self.name, num_labels=len(self.tags)
        ).to(self.device)

        starts = range(0, len(sentences), self.batch_size)
        steps = self.epochs * len(starts)
        optimizer = torch.optim.AdamW(self.model.parameters(), self.learning_rate, fused=True)
        schedule = transformers.get_linear_schedule_with_warmup(optimizer, steps // 10, steps)
        self.model.train()
        for _ in range(self.epochs):
            random.shuffle(sentences)
            for start in starts:
                self._loss(sentences[start : start + self.batch_size]).backward()
                torch.nn.utils.clip_grad_norm_(self.model.parameters(), 1.0)
                optimizer.step()
                schedule.step()
                optimizer.zero_grad()
        self.model.eval()

    def predict(self, documents):
        # No batch spans two documents, so that not even rounding depends on another one.
        return [list(self._spans(document.sentences)) for document in documents]

    def _loss(self, sentences):
        inputs, first_pieces = self._encode(sentences)
        labels = torch.full_like(inputs["input_ids"], IGNORED)
        for row, sentence, word, piece in first_pieces:
            labels[row, piece] = self.tags.index(sentences[sentence].tags[word])
        return self.model(**inputs, labels=labels).loss

    @torch.no_grad()
    def _spans(self, sentences):
        for start in range(0, len(sentences), self.batch_size):
            batch = sentences[start : start + self.batch_size]
            inputs, first_pieces = self._encode(batch)
            best = self.model(**inputs).logits.argmax(-1).tolist()
            tags = [["O"] * len(sentence.tokens) for sentence in batch]
            for row, sentence, word, piece in first_pieces:
                tags[sentence][word] = self.tags[best[row][piece]]
            for sentence, found in zip(batch, tags, strict=True):
                yield Sentence.from_tags(sentence.tokens, found).spans

    def _encode(self, sentences):
        """The model's inputs, and where each word begins. A long sentence takes several rows."""
        inputs = self.tokenizer(
            [list(sentence.tokens) for sentence in sentences],
            is_split_into_words=True,
            padding=True,
            truncation=True,
            max_length=256,
            return_overflowing_tokens=True,
            return_tensors="pt",
        )
        first_pieces = {}
        for row, sentence in enumerate(inputs.pop("overflow_to_sample_mapping").tolist()):
            for piece, word in enumerate(inputs.word_ids(row)):
                if word is not None:
                    first_pieces.setdefault((sentence, word), (row, sentence, word, piece))
        return inputs.to(self.device), list(first_pieces.values())
