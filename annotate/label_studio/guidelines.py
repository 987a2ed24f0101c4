"""What annotators are told: the user's own guidelines, or those that follow from the task."""

from pathlib import Path

from study import Criterion, Study, UserError


def guidelines_of(study: Study) -> str:
    """The study's guidelines, in Markdown."""
    parts = [part for each in study.task.criteria for part in _about(each) if part]
    if own := study.notes.get("annotate", "guidelines"):
        if len(study.versions().tasks) == 1:
            return str(own)
        # They may be older than the task, whose version the labels will name.
        return "\n\n".join([*parts, own])
    parts.append("Work alone, and use no chatbot. Skip only what you cannot judge.")
    return str(study.task.declaration.get("guidelines") or "\n\n".join(parts))


def _about(criterion: Criterion) -> list[str]:
    scale = criterion.scale
    meanings = [f"- **{each.name}**: {each.meaning}" for each in scale.options if each.meaning]
    return [f"**{criterion.name}** ({scale.described})", criterion.rubric, "\n".join(meanings)]


def read_guidelines(path: Path | None) -> str | None:
    if path is None:
        return None
    try:
        own = path.read_text("utf-8-sig")
    except (OSError, UnicodeError) as error:
        raise UserError(
            f"Cannot read the guidelines in {path}: {error}. Give a UTF-8 Markdown or text file."
        ) from None
    if not own.strip():
        raise UserError(f"{path} is empty. Write the guidelines in it, or leave out --guidelines.")
    return own


def set_guidelines(study: Study, own: str | None) -> None:
    if own is not None:
        study.notes.put("annotate", "guidelines", own)
