"""Run after: deskhand project add examples/returns && deskhand daemon start"""

import asyncio

from deskhand_client import Deskhand


async def main() -> None:
    async with Deskhand(project="returns") as sdk:
        result = await sdk.mesh_call("assessor", {"order": "A-17", "complaint": "It arrived cracked."})
    print(result["_status"], *result["_status_reason"])
    print(result.get("letter") or result.get("summary") or "")


if __name__ == "__main__":
    asyncio.run(main())
