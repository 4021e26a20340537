"""The console's routes for what is published, and for orders."""

import asyncio
import io
from collections.abc import Awaitable, Callable
from dataclasses import asdict
from itertools import islice
from typing import Any

from aiohttp import web

from agent.language import Sentence
from agent.store.words import folded
from gateway.api.bodies import Body, Text, body_of, read_body
from gateway.api.errors import ApiError
from gateway.shop.limits import MAX_BYTES
from gateway.shop.money import written
from gateway.shop.previews import describe
from gateway.shop.records import Preview
from gateway.shop.wording import Refusal, say
from gateway.whatsapp.commands.export import accepted_orders, write_orders_csv
from gateway.whatsapp.service import WhatsApp
from gateway.whatsapp.store.orders import OrderState

MAX_ITEMS = 50
MAX_FINISHED_ORDERS = 50

_Work = Callable[[web.Request], Awaitable[dict[str, Any] | None]]


class _Link(Body):
    link: Text


class _ChoiceBody(Body):
    choice: int


class _Price(Body):
    price: str


class _Name(Body):
    name: str


class ShopRoutes:
    def __init__(self, whatsapp: WhatsApp) -> None:
        self._shop = whatsapp.business.shop
        self._orders = whatsapp.business.orders
        self._store = whatsapp.store
        self._config = whatsapp.config

    def routes(self) -> list[web.RouteDef]:
        return [
            self._route("GET", "shop", self._published),
            self._route("DELETE", "shop", self._unpublish),
            self._route("POST", "shop/files", self._upload),
            self._route("POST", "shop/links", self._link),
            self._route("POST", "shop/previews/{id}/answer", self._answer),
            self._route("POST", "shop/previews/{id}/publish", self._publish),
            self._route("DELETE", "shop/previews/{id}", self._cancel),
            self._route("PATCH", "shop/items/{id}", self._set_price),
            self._route("GET", "orders", self._list_orders),
            self._route("POST", r"orders/{id:\d{1,18}}/{state:ready|cancelled}", self._close_order),
            web.get("/console/orders.csv", self._export),
        ]

    def _route(self, method: str, path: str, work: _Work) -> web.RouteDef:
        async def answer(request: web.Request) -> web.Response:
            try:
                return web.json_response(await work(request) or {})
            except Refusal as refusal:
                raise ApiError(400, refusal.said(self._config().user.language)) from None

        return web.route(method, f"/console/{path}", answer)

    async def _published(self, request: web.Request) -> dict[str, Any]:
        catalog, language = await self._shop.catalog(), self._config().user.language
        words = folded(request.query.get("q", "")).split()
        found = (item for item in catalog.items.values() if all(each in folded(item.name) for each in words))
        return {
            "publications": [asdict(each) for each in await self._shop.publications()],
            "items": [
                {
                    "id": item.id,
                    "name": item.name,
                    "price": None if item.price is None else written(item.price, catalog.currency, language),
                }
                for item in islice(found, MAX_ITEMS)
            ],
            "item_count": len(catalog.items),
            "limit": {"bytes": MAX_BYTES, "refusal": say("bytes", language)},
        }

    async def _upload(self, request: web.Request) -> dict[str, Any]:
        data = await read_body(request, MAX_BYTES)
        # Half of a price list could be read as a whole one.
        if len(data) <= MAX_BYTES and not request.content.at_eof():
            raise ApiError(400, Sentence("The file did not arrive whole. Try again"))
        return self._shown(await self._shop.prepare(request.query.get("name", ""), data))

    async def _link(self, request: web.Request) -> dict[str, Any]:
        return self._shown(await self._shop.prepare_link((await body_of(request, _Link)).link.strip()))

    async def _answer(self, request: web.Request) -> dict[str, Any]:
        choice = (await body_of(request, _ChoiceBody)).choice
        return self._shown(await self._shop.answer(request.match_info["id"], choice))

    def _shown(self, preview: Preview) -> dict[str, Any]:
        settings, question = self._config(), preview.question
        return {
            "id": preview.id,
            "reading": describe(preview, settings.whatsapp.currency, settings.user.language),
            "question": question and {"text": question.text, "choices": [c.label for c in question.choices]},
        }

    async def _publish(self, request: web.Request) -> None:
        await self._shop.confirm(request.match_info["id"])

    async def _cancel(self, request: web.Request) -> None:
        await self._shop.cancel(request.match_info["id"])

    async def _unpublish(self, request: web.Request) -> None:
        await self._shop.unpublish((await body_of(request, _Name)).name)

    async def _set_price(self, request: web.Request) -> None:
        await self._shop.set_price(request.match_info["id"], (await body_of(request, _Price)).price)

    async def _list_orders(self, request: web.Request) -> dict[str, Any]:
        """Those still to be made, oldest first, and then the latest of the others."""
        orders, language = self._store.orders, self._config().user.language
        listed = await orders.to_make() + await orders.latest_finished(MAX_FINISHED_ORDERS)
        chats = await self._store.chats.by_id({each.chat_id for each in listed})
        shown = [
            {key: getattr(order, key) for key in ("id", "state", "accepted_at", "items_text", "details")}
            | {"chat": {"id": chat.id, "title": chat.title}}
            | {"total": written(order.bill.total, order.currency, language)}
            for order in listed
            if (chat := chats.get(order.chat_id))
        ]
        return {"orders": shown}

    async def _close_order(self, request: web.Request) -> dict[str, Any]:
        state = OrderState(request.match_info["state"])
        return {"remark": await self._orders.close(int(request.match_info["id"]), state)}

    async def _export(self, request: web.Request) -> web.Response:
        orders = await accepted_orders(self._store, self._config().user.zone)
        await asyncio.to_thread(write_orders_csv, orders, table := io.StringIO(newline=""))
        return web.Response(text=table.getvalue(), content_type="text/csv")
