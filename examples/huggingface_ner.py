"""A Hugging Face encoder, fine-tuned on each fold's sources. It needs torch and transformers.

blindner lodo ewt --plugin examples/huggingface_ner.py --systems crf,FineTuned --out runs/tuned

It takes a GPU if there is one. With --out, a run that was stopped keeps its finished folds.
"""

import random
import sys

import torch
import transformers

import blindner
from blindner import Sentence

IGNORED = -100


class FineTuned:
    """The usual recipe: AdamW with warm-up, and the epoch that is best on the sources' dev splits.

    Take a `model` that was not trained on entities: one that was may have seen the target.
    Sentences of one document are read together, up to `window` words; with 0, each is read alone.
    A batch is `batch_size` windows, which by default is about 30 sentences.
    Training stops after `patience` epochs without a gain. Without a dev split, all epochs run.
    """

    def __init__(
        self,
        seed=0,
        device="auto",
        model="FacebookAI/roberta-base",
        epochs=5,
        patience=2,
        learning_rate=5e-5,
        batch_size=4,
        window=128,
    ):
        self.seed, self.name, self.epochs, self.patience = seed, model, epochs, patience
        self.learning_rate, self.batch_size, self.window = learning_rate, batch_size, window
        best_device = "cuda" if torch.cuda.is_available() else "cpu"
        self.device = best_device if device == "auto" else device

    def fit(self, documents):
        transformers.set_seed(self.seed)
        dev = [document for document in documents if document.split == "dev"]
        train = [run for d in documents if d.split != "dev" for run in self._windows(d)]
        self.tags = sorted({tag for run in train for sentence in run for tag in sentence.tags})
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(
            self.name, add_prefix_space=True
        )
        self.model = transformers.AutoModelForTokenClassification.from_pretrained(
            self.name, num_labels=len(self.tags)
        ).to(self.device)

        batches = len(self._batches(train))
        self.words_per_batch = sum(len(s.tokens) for run in train for s in run) / batches
        steps = self.epochs * batches
        optimizer = torch.optim.AdamW(self.model.parameters(), self.learning_rate, fused=True)
        schedule = transformers.get_linear_schedule_with_warmup(optimizer, steps // 10, steps)
        scores, best_weights = [], None
        for epoch in range(self.epochs):
            self._train_epoch(train, optimizer, schedule)
            if dev:
                scores.append(self._f1(dev))
                print(f"epoch {epoch + 1}: dev F1 {scores[-1]:.2f}", file=sys.stderr)
                best_epoch = scores.index(max(scores))
                if best_epoch == epoch:
                    best_weights = {n: w.clone() for n, w in self.model.state_dict().items()}
                elif epoch - best_epoch >= self.patience:
                    break
        if best_weights:
            self.model.load_state_dict(best_weights)

    def predict(self, documents):
        self.model.eval()
        # No batch spans two documents, so that not even rounding depends on another one.
        return [
            [spans for batch in self._batches(self._windows(d)) for spans in self._spans(batch)]
            for d in documents
        ]

    def _train_epoch(self, windows, optimizer, schedule):
        self.model.train()
        for batch in self._shuffled_batches(windows):
            self._loss(batch).backward()
            torch.nn.utils.clip_grad_norm_(self.model.parameters(), 1.0)
            optimizer.step()
            schedule.step()
            optimizer.zero_grad()

    def _f1(self, documents):
        gold = [sentence for document in documents for sentence in document.sentences]
        found = [spans for answer in self.predict(documents) for spans in answer]
        predicted = [Sentence(s.tokens, spans) for s, spans in zip(gold, found, strict=True)]
        return blindner.score([s.tags for s in gold], [s.tags for s in predicted]).f1

    def _windows(self, document):
        """The document's sentences, in runs that are read together."""
        runs, words = [], 0
        for sentence in document.sentences:
            words += len(sentence.tokens)
            if not runs or words > self.window:
                runs.append([])
                words = len(sentence.tokens)
            runs[-1].append(sentence)
        return runs

    def _batches(self, windows):
        starts = range(0, len(windows), self.batch_size)
        return [windows[start : start + self.batch_size] for start in starts]

    def _shuffled_batches(self, windows):
        """Batches of like length. In wholly random ones, much of the work is padding."""

        def noisy_length(run):
            words = [token for sentence in run for token in sentence.tokens]
            pieces = self.tokenizer(words, is_split_into_words=True, verbose=False).input_ids
            return len(pieces) + random.uniform(0, 4)

        batches = self._batches(sorted(windows, key=noisy_length))
        random.shuffle(batches)
        return batches

    def _loss(self, windows):
        inputs, first_pieces = self._encode(windows)
        tags = [[tag for sentence in run for tag in sentence.tags] for run in windows]
        labels = torch.full(inputs["input_ids"].shape, IGNORED).numpy()
        for (window, word), place in first_pieces.items():
            labels[place] = self.tags.index(tags[window][word])
        mean = self.model(**inputs, labels=torch.as_tensor(labels, device=self.device)).loss
        # Every word counts the same, whether its batch is of long windows or of short ones.
        return mean * len(first_pieces) / self.words_per_batch

    @torch.no_grad()
    def _spans(self, windows):
        """Each sentence's spans."""
        inputs, first_pieces = self._encode(windows)
        best = self.model(**inputs).logits.argmax(-1).cpu().numpy()
        found = {word: self.tags[best[place]] for word, place in first_pieces.items()}
        for window, run in enumerate(windows):
            end = 0
            for sentence in run:
                start, end = end, end + len(sentence.tokens)
                tags = [found.get((window, word), "O") for word in range(start, end)]
                yield Sentence.from_tags(sentence.tokens, tags).spans

    def _encode(self, windows):
        """The model's inputs, and the row and piece at which each (window, word) begins.

        A window that is too long for the model takes several rows.
        """
        inputs = self.tokenizer(
            [[token for sentence in run for token in sentence.tokens] for run in windows],
            is_split_into_words=True,
            padding=True,
            truncation=True,
            max_length=512,
            return_overflowing_tokens=True,
            return_tensors="pt",
        )
        first_pieces = {}
        for row, window in enumerate(inputs.pop("overflow_to_sample_mapping").tolist()):
            for piece, word in enumerate(inputs.word_ids(row)):
                if word is not None:
                    first_pieces.setdefault((window, word), (row, piece))
        return inputs.to(self.device), first_pieces
