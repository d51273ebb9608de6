"""The service that a team would write with FastAPI, pandas and statsmodels. Its models stay in memory."""

import uuid
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import pandas as pd
import statsmodels.formula.api as smf
from fastapi import FastAPI, Form, Response, UploadFile
from pydantic import BaseModel
from scipy import stats

READERS = {
    ".csv": pd.read_csv,
    ".parquet": pd.read_parquet,
    ".dta": pd.read_stata,
    ".jsonl": partial(pd.read_json, lines=True),
}

app = FastAPI()
models: dict[str, Any] = {}


class Fit(BaseModel):
    formula: str
    data: dict[str, list[float]]
    store: bool = True


class Predict(BaseModel):
    model_id: str
    data: dict[str, list[float]]


class Pair(BaseModel):
    x: list[float]
    y: list[float]


@app.get("/health")
async def health() -> dict[str, str]:
    return {}


@app.post("/fit")
def fit(body: Fit) -> dict[str, Any]:
    return _fit(body.formula, pd.DataFrame(body.data), body.store)


@app.post("/fit-file")
def fit_file(formula: Annotated[str, Form()], file: UploadFile) -> dict[str, Any]:
    return _fit(formula, READERS[Path(str(file.filename)).suffix](file.file), store=True)


@app.post("/predict")
def predict(body: Predict) -> dict[str, Any]:
    frame = models[body.model_id].get_prediction(pd.DataFrame(body.data)).summary_frame()
    frame.columns = ["fit", "std_error", "conf_low", "conf_high", "pred_low", "pred_high"]
    return {"predictions": frame.to_dict("records")}


@app.post("/correlation")
def correlation(body: Pair) -> dict[str, float]:
    result = stats.pearsonr(body.x, body.y)
    low, high = result.confidence_interval()
    return {"estimate": result.statistic, "p_value": result.pvalue, "conf_low": low, "conf_high": high}


@app.post("/correlation-matrix")
def matrix(file: UploadFile) -> Response:
    estimate = pd.read_csv(file.file).corr().to_json(orient="values", double_precision=15)
    return Response(f'{{"estimate": {estimate}}}', media_type="application/json")


def _fit(formula: str, data: pd.DataFrame, store: bool) -> dict[str, Any]:
    model, model_id = smf.ols(formula, data).fit(), uuid.uuid4().hex
    if store:
        models[model_id] = model
    columns = zip(model.params.index, model.params, model.bse, model.pvalues, strict=True)
    coefficients = [dict(zip(("term", "estimate", "std_error", "p_value"), row, strict=True)) for row in columns]
    return {"id": model_id, "coefficients": coefficients, "r_squared": model.rsquared}
