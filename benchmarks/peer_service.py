"""What a user would otherwise write: QuaPy behind a plain FastAPI route with a pydantic body.

Run as `python -m benchmarks.peer_service PORT FOLDER`, where FOLDER holds table.json and text.json.
"""

import json
import sys
from pathlib import Path

import numpy as np
import uvicorn
from fastapi import FastAPI
from pydantic import BaseModel
from quapy.method.aggregative import EMQ, DyS, HDy, KDEyML
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

METHODS = {"dys": DyS, "emq": EMQ, "hdy": HDy, "kdey": KDEyML}


class Rows(BaseModel):
    rows: list[list[float]]


class Texts(BaseModel):
    texts: list[str]


def fit(features, data, labels, methods):
    x, y = features.fit_transform(data), np.unique(labels, return_inverse=True)[1]
    return features, {name: METHODS[name](LogisticRegression()).fit(x, y) for name in methods}


def create_app(folder: Path) -> FastAPI:
    table, text = (json.loads((folder / f"{name}.json").read_text()) for name in ("table", "text"))
    scaler, for_tables = fit(StandardScaler(), np.array(table["rows"]), table["labels"], METHODS)
    tfidf, for_texts = fit(TfidfVectorizer(sublinear_tf=True), text["texts"], text["labels"], ("emq", "kdey"))
    app = FastAPI()

    # `async`, which is the faster of the two plain ways: it saves the hand-over to a thread.
    @app.post("/table/{method}")
    async def estimate_table(method: str, body: Rows) -> list[float]:
        return for_tables[method].predict(scaler.transform(np.array(body.rows))).tolist()

    @app.post("/text/{method}")
    async def estimate_text(method: str, body: Texts) -> list[float]:
        return for_texts[method].predict(tfidf.transform(body.texts)).tolist()

    return app


if __name__ == "__main__":
    uvicorn.run(create_app(Path(sys.argv[2])), host="127.0.0.1", port=int(sys.argv[1]), log_level="error")
