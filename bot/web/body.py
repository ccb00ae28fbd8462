"""Read a request's body, and stop as soon as it is too large."""

from fastapi import HTTPException, Request


async def read(request: Request, limit: int) -> bytes:
    body = bytearray()
    async for part in request.stream():
        body += part
        if len(body) > limit:
            raise HTTPException(413, f"The body is larger than {limit // 2**20} MB.")
    return bytes(body)
