"""Teaches a pretrained sentence encoder to tell praise from complaints, with `torch.compile` and dimc.

    pip install . torch transformers
    python examples/fine_tune.py
    python examples/fine_tune.py --backend eager    # PyTorch's own kernels, for the same losses

It downloads all-MiniLM-L6-v2 (90 MB). The forward and the backward pass are compiled in the first step. The later
batches have other sizes and lengths, and run in the same two programs.
"""

import argparse
import sys
from collections.abc import Iterator, Sequence

import torch
import transformers
from tqdm import tqdm

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
LABELS = ["complaint", "praise"]
BATCHES = [
    {"The soup was cold.": 0, "What a lovely evening we had there!": 1, "Nobody ever answers the phone.": 0},
    {"It works perfectly.": 1, "The handle broke off on the second day, and they refused a refund.": 0},
    {"Friendly and quick.": 1, "Far too loud.": 0, "I would gladly come again.": 1, "A waste of money.": 0},
]
UNSEEN = ["The staff were wonderful.", "My parcel arrived late and damaged."]


class Classifier(torch.nn.Module):
    """A linear layer on the mean of the tokens' features."""

    def __init__(self) -> None:
        super().__init__()
        # dimc's dropout draws other numbers than PyTorch's, which would make the losses differ.
        self.encoder = transformers.AutoModel.from_pretrained(
            MODEL, add_pooling_layer=False, hidden_dropout_prob=0.0, attention_probs_dropout_prob=0.0
        )
        self.head = torch.nn.Linear(self.encoder.config.hidden_size, len(LABELS))

    def forward(self, tokens: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        features = self.encoder(tokens, mask).last_hidden_state
        return self.head((features * mask[..., None]).sum(1) / mask.sum(1, keepdim=True))


class Trainer:
    def __init__(self, backend: str) -> None:
        torch.manual_seed(0)
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(MODEL)
        self.network = Classifier().train()
        self.compiled = torch.compile(self.network, backend=backend, dynamic=True)
        self.optimiser = torch.optim.SGD(self.network.parameters(), lr=0.05)

    def scores(self, sentences: Sequence[str]) -> torch.Tensor:
        batch = self.tokenizer(list(sentences), padding=True, return_tensors="pt")
        return self.compiled(batch["input_ids"], batch["attention_mask"])

    def step(self, batch: dict[str, int]) -> float:
        loss = torch.nn.functional.cross_entropy(self.scores(list(batch)), torch.tensor(list(batch.values())))
        self.optimiser.zero_grad()
        loss.backward()
        self.optimiser.step()
        return loss.item()

    def train(self, steps: int) -> Iterator[float]:
        for number in tqdm(range(steps), "training", disable=None, leave=False):
            yield self.step(BATCHES[number % len(BATCHES)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--backend", default="dimc")
    parser.add_argument("--steps", type=int, default=9)
    arguments = parser.parse_args()

    transformers.logging.set_verbosity_error()  # the file has a pooling layer too, which is not needed
    if not sys.stderr.isatty():
        transformers.logging.disable_progress_bar()
    trainer = Trainer(arguments.backend)
    for number, loss in enumerate(trainer.train(arguments.steps), 1):
        tqdm.write(f"step {number}: loss {loss:.4f}")
    for sentence, scores in zip(UNSEEN, trainer.scores(UNSEEN), strict=True):
        print(f"{LABELS[scores.argmax()]}: {sentence}")


if __name__ == "__main__":
    main()
