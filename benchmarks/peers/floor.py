"""A FastAPI route that does nothing: the least that a request can cost."""

from fastapi import FastAPI

app = FastAPI()


@app.get("/health")
@app.post("/nothing")
async def nothing() -> dict[str, str]:
    return {}
