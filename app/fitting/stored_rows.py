"""Finding a model's rows in its data set, by choosing them as its fit did."""

from app.engine.stream import Stream, Whole
from app.errors import Problem
from app.fitting.first_pass import with_own_levels
from app.fitting.plan import make_plan
from app.fitting.row_choice import choose_rows
from app.formula.evaluate import Scope
from app.formula.selection import group_labels
from app.model.model import Model
from app.schemas.fit import FitRequest, GroupsRequest
from app.tables.column import Frame
from app.tables.source import TableSource


def rows_from_dataset(model: Model, source: TableSource, request: FitRequest) -> Stream[Frame]:
    plan = make_plan(source, request, request.by if isinstance(request, GroupsRequest) else None, is_stored_model=True)
    selections = plan.select()
    if plan.by and model.origin.recipe:
        selection = selections.whole()
        labels = group_labels(plan.by, Scope(selection.frame, {}, source.limits))
        selections = Whole(selection.take(labels.with_levels([model.origin.recipe.group or ""]).values == 0))
    frames = choose_rows(plan, selections).mapped(lambda chosen: chosen.frame)
    if not isinstance(frames, Whole):
        return frames
    frame = with_own_levels(frames.whole(), source.limits)
    if len(frame) != model.measures.n or {name: column.type for name, column in frame.columns.items()} != model.columns:
        raise Problem(
            "dataset_changed", "The data set no longer gives the rows that the model was fitted to. Fit it again."
        )
    return Whole(frame)
