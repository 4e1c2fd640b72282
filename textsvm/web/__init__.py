"""Doors onto textsvm over HTTP. They need the extra `[web]`: Starlette and Uvicorn."""
