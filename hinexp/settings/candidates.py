"""The `candidates` section: evaluation against sampled or supplied negatives."""

from typing import Annotated, Literal, Self

from pydantic import Field, field_validator, model_validator

from hinexp.settings.base import Settings, accept_shorthand
from hinexp.settings.source import Source
from hinexp.support.errors import UserError


class Candidates(Settings):
    """Sampled evaluation: each query ranks its test links against negative samples only. A bare
    number is shorthand for `negatives`."""

    negatives: int | None = Field(default=None, ge=1, lt=2**31)
    """The number of negative samples: distinct targets that the query has no link to."""
    draw: Literal["uniform", "popular"] = "uniform"
    """The sampling distribution. `popular` samples a target in proportion to its degree."""
    per: Literal["query", "link"] = "query"
    """With `link`, a query gets `negatives` negative samples for each of its test links."""
    listed: Annotated[Source, accept_shorthand("file", Source | str)] | None = None
    """Instead of `negatives`: a file with the columns `query` and `target`, or with adjacency
    lists. Its path is relative to the config, and may contain `{seed}` and `{fold}`."""

    @field_validator("negatives", mode="before")
    @classmethod
    def _reject_non_numeric_string(cls, raw_value: object) -> object:
        if isinstance(raw_value, str) and not raw_value.isdecimal():
            raise UserError(
                f"expected a number, not '{raw_value}'. For a file of negatives set "
                "candidates.listed, and for a relation that restricts the targets task.candidates."
            )
        return raw_value

    @model_validator(mode="after")
    def _validate_negative_source(self) -> Self:
        if (self.negatives is None) == (self.listed is None):
            raise UserError("set exactly one of `negatives` and `listed`.")
        if self.listed and (self.draw, self.per) != ("uniform", "query"):
            raise UserError("`draw` and `per` apply only with `negatives`. Remove them.")
        if self.listed and len(self.listed.file) != 1:
            raise UserError(f"`listed` needs exactly one file, not {len(self.listed.file)}.")
        return self

    @property
    def label(self) -> str:
        """The description of this protocol in table captions."""
        if self.listed:
            return "ranked among supplied candidates"
        sampled = "sampled" if self.draw == "uniform" else "popularity-sampled"
        unit = "query" if self.per == "query" else "test link"
        noun = "negative" if self.negatives == 1 else "negatives"
        return f"ranked against {self.negatives:,} {sampled} {noun} per {unit}"
