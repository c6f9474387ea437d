"""The settings that heads share. A head's own are plain data here; its file declares and checks them."""

from typing import ClassVar, Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator

from semtasks.data.records import Article, Pair, Record, Scale, Task


class Settings(BaseModel):
    """What determines a run's result. Runs store these, so a new setting's default must change nothing."""

    model_config = ConfigDict(extra="allow", frozen=True, allow_inf_nan=False)
    metric: ClassVar[str]

    task: Task
    head: str
    model: str = Field(min_length=1)
    max_length: int = Field(default=256, ge=8)
    epochs: int = Field(default=3, ge=1)
    batch_size: int = Field(default=8, ge=1)
    lr: float = Field(default=2e-5, gt=0)
    head_lr: float | None = Field(default=None, gt=0)
    schedule: Literal["linear", "constant"] = "linear"
    warmup: float = Field(default=0.0, ge=0, le=1)
    weight_decay: float = Field(default=0.0, ge=0)
    adam_epsilon: float = Field(default=1e-8, gt=0)
    max_grad_norm: float = Field(default=1.0, ge=0)
    dropout: float | None = Field(default=None, ge=0, lt=1)
    train_layers: int | None = Field(default=None, ge=0)
    seed: int = Field(default=42, ge=0, lt=2**32)
    limit: int | None = Field(default=None, ge=1)
    keep: Literal["best", "last"] = "best"

    @property
    def score_scale(self) -> Scale:
        return Scale()

    @property
    def reranker(self) -> str | None:
        """The model that puts each article's sentences in order before the head reads them."""
        return None

    @property
    def passes(self) -> int:
        """How often a training step runs each input."""
        return 1

    def can_score(self, record: Record) -> bool:
        return True

    def inherited(self) -> dict[str, object]:
        """What an untrained member of this run's ensemble takes over."""
        return {}

    def fitted_with(self) -> dict[str, object]:
        """What a run that continues from this one keeps, even under another recipe."""
        return self.inherited()


class QuestionSettings(Settings):
    metric = "accuracy"

    task: Literal["mc"] = "mc"
    label_smoothing: float = Field(default=0.0, ge=0, lt=1)
    rerank: bool = False
    rerank_model: str = "bert-large"

    @property
    def reranker(self) -> str | None:
        return self.rerank_model if self.rerank else None


class PairSettings(Settings):
    metric = "pearson"

    task: Literal["sim"] = "sim"
    scale: str = "4:1"
    loss: Literal["mse", "cosine"] = "mse"
    titles: bool = True
    tail: int = Field(default=0, ge=0)
    overall_weight: float = Field(default=1.0, gt=0, le=1)
    r_drop: float = Field(default=0.0, ge=0)

    @field_validator("scale")
    @classmethod
    def _far_and_close(cls, value: str) -> str:
        return str(Scale.parse(value))

    @property
    def score_scale(self) -> Scale:
        return Scale.parse(self.scale)

    @property
    def passes(self) -> int:
        return 2 if self.r_drop else 1

    def text(self, article: Article) -> str:
        """What the head reads of it."""
        return article.whole if self.titles else article.text

    def can_score(self, record: Record) -> bool:
        return isinstance(record, Pair) and bool(self.text(record.first) and self.text(record.second))

    def inherited(self) -> dict[str, object]:
        return {"scale": self.scale}


TaskSettings = QuestionSettings | PairSettings
SHARED: dict[Task, type[TaskSettings]] = {"mc": QuestionSettings, "sim": PairSettings}
