"""An adb server with virtual phones attached, for adbutils to talk to."""

import asyncio
import re

from gateway.simulator.adb.listener import LoopbackListener, block
from gateway.simulator.adb.services import find_service
from gateway.simulator.loopback import HOST
from gateway.simulator.phone import Stream, VirtualPhone

VERSION = 41
TRANSPORT = re.compile(r"host:(?:(?P<with_id>tport):(?:serial:|any)|transport(?::|-any))(?P<serial>.*)")
QUESTION = re.compile(
    r"host-serial:(?P<serial>.+):(?P<question>get-state|get-serialno|features|wait-for-any-device)"
)


class AdbRefusal(Exception):
    pass


class AdbServer(LoopbackListener):
    def __init__(self, *phones: VirtualPhone, port: int = 0) -> None:
        super().__init__(port)
        self.phones = {phone.serial: phone for phone in phones}
        self.reachable: dict[str, VirtualPhone] = {}
        """Phones that `adb connect` and mDNS find, by address. No such address is ever dialled."""
        self.pairing_codes: dict[str, str] = {}
        """What `adb pair` accepts, by address."""

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            request = await _request(reader)
            if not (transport := TRANSPORT.fullmatch(request)):
                writer.write(b"OKAY" + self._answer(request))
                return
            phone = self._online(transport["serial"])
            writer.write(b"OKAY" + ((1).to_bytes(8, "little") if transport["with_id"] else b""))
            service = find_service(phone, await _request(reader), _dial_host)
            if not service or phone.link != "device":
                raise AdbRefusal("closed")
            writer.write(b"OKAY")
            await service(reader, writer)
        except AdbRefusal as refusal:
            writer.write(b"FAIL" + block(str(refusal)))

    def _attached(self) -> dict[str, VirtualPhone]:
        return {serial: phone for serial, phone in self.phones.items() if phone.link != "absent"}

    def _online(self, serial: str) -> VirtualPhone:
        attached = self._attached()
        if not serial and len(attached) != 1:
            raise AdbRefusal("more than one device/emulator" if attached else "no devices/emulators found")
        if not (phone := attached.get(serial or next(iter(attached)))):
            raise AdbRefusal(f"device '{serial}' not found")
        if phone.link != "device":
            raise AdbRefusal("device offline" if phone.link == "offline" else "device unauthorized.")
        return phone

    def _answer(self, request: str) -> bytes:
        if asked := QUESTION.fullmatch(request):
            self._online(asked["serial"])
            answers = {
                "get-state": block("device"),
                "get-serialno": block(asked["serial"]),
                "features": block(""),
            }
            return answers.get(asked["question"], b"OKAY")
        match request.split(":", 2):
            case ["host", "version"]:
                return block(f"{VERSION:04x}")
            case ["host", "features"]:
                return block("")
            case ["host", "devices" | "devices-l"]:
                return block(
                    "".join(f"{serial}\t{phone.link}\n" for serial, phone in self._attached().items())
                )
            case ["host", "connect", address]:
                return block(self._connect(address))
            case ["host", "disconnect", address]:
                if not (phone := self.phones.pop(address, None)):
                    raise AdbRefusal(f"no such device '{address}'")
                phone.drop_link()
                return block(f"disconnected {address}")
            case ["host", "pair", code_and_address]:
                code, _, address = code_and_address.partition(":")
                if self.pairing_codes.get(address) != code:
                    return b"FAIL" + block("Failed: Wrong password or connection was dropped.")
                return block(f"Successfully paired to {address} [guid=adb-virtual-Qx7Ab2]")
            case ["host", "mdns", "services"]:
                found = self.reachable.items()
                return block(
                    "".join(
                        f"adb-{phone.serial}-Qx7Ab2\t_adb-tls-connect._tcp\t{at}\n" for at, phone in found
                    )
                )
        raise AdbRefusal("unknown host service")

    def _connect(self, address: str) -> str:
        phone = self.reachable.get(address)
        if not phone or phone.link in ("absent", "offline"):
            return f"failed to connect to '{address}': Connection refused"
        if address in self.phones:
            return f"already connected to {address}"
        self.phones[address] = phone
        return f"connected to {address}"


async def _request(reader: asyncio.StreamReader) -> str:
    try:
        return (await reader.readexactly(int(await reader.readexactly(4), 16))).decode()
    except ValueError:
        raise AdbRefusal("not an adb request") from None


async def _dial_host(target: str) -> Stream:
    return await asyncio.open_connection(HOST, int(target.removeprefix("tcp:")))
