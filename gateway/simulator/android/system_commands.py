"""Android's own commands, apart from `am` and `dumpsys`."""

import math

from gateway.simulator.android import touch
from gateway.simulator.android.activities import component, launcher_activities
from gateway.simulator.android.program import Exit, Shell, lines
from gateway.simulator.faults import Unsupported
from gateway.simulator.phone import BROWSER, KEYBOARD, SYSTEM_UI
from gateway.simulator.screens.picture import screenshot
from gateway.simulator.screens.view import FLAG, HEIGHT, WIDTH

LOCALES = {"en": "en-US", "es": "es-ES", "pt": "pt-BR"}
MATCH = "priority=0 preferredOrder=0 match=0x108000 specificIndex=-1 isDefault=false"
CHOOSER = "android/com.android.internal.app.ResolverActivity"


def inject(shell: Shell, args: list[str]) -> str:
    phone = shell.phone
    if phone.faults.refuses_input:
        raise Exit(255, touch.REFUSAL)
    match args:
        case ["tap", x, y]:
            touch.tap(phone, float(x), float(y))
        case ["swipe", x1, y1, x2, y2, *rest] if len(rest) < 2:
            start, end = (float(x1), float(y1)), (float(x2), float(y2))
            touch.swipe(
                phone, start, end, math.dist(start, end) * 1000 / max(1, int(rest[0]) if rest else 300)
            )
        case ["keyevent", *keys] if keys:
            for key in keys:
                touch.press(phone, int(key) if key.isdigit() else key)
        case ["text", text] if text.isascii():
            touch.type_text(phone, text.replace("%s", " "))
        case ["text", _]:
            raise Exit(255, "java.lang.NullPointerException: Attempt to get length of null array")
        case _:
            raise Unsupported(f"input {' '.join(args)}")
    return ""


def getprop(shell: Shell, args: list[str]) -> str:
    make = shell.phone.make
    properties = {
        "ro.serialno": shell.phone.serial,
        "ro.build.version.sdk": str(make.sdk),
        "ro.build.version.release": str(make.android),
        "ro.product.brand": make.manufacturer.lower(),
        "ro.product.manufacturer": make.manufacturer,
        "ro.product.model": "Virtual Phone",
        "ro.product.name": "virtual",
        "ro.product.device": "virtual",
        "ro.product.cpu.abi": "arm64-v8a",
        "persist.sys.locale": LOCALES[shell.phone.language],
        "persist.sys.timezone": shell.phone.zone.key,
        "sys.boot_completed": "1",
    }
    if args:
        return lines(properties.get(args[0], ""))
    return lines(*(f"[{name}]: [{value}]" for name, value in properties.items()))


def settings(shell: Shell, args: list[str]) -> str:
    if args != ["get", "secure", "default_input_method"]:
        raise Unsupported(f"settings {' '.join(args)}")
    return lines(shell.phone.ime)


def ime(shell: Shell, args: list[str]) -> str:
    if args[:1] != ["list"]:
        raise Unsupported(f"ime {' '.join(args)}")
    return lines(shell.phone.ime)


def pm(shell: Shell, args: list[str]) -> str:
    apps = shell.phone.apps
    match args:
        case ["list", "packages", *rest] if rest[:2] != ["--user", "0"]:
            # As on a phone with a work profile or Samsung's Secure Folder, since Android 13.
            raise Exit(255, "java.lang.SecurityException: Shell does not have permission to access user 150")
        case ["list", "packages", _, _, *rest]:
            built_in = [BROWSER, KEYBOARD, shell.phone.make.launcher, SYSTEM_UI]
            installed = [*apps] if "-3" in rest else [*apps, *built_in]
            wanted = "".join(arg for arg in rest if not arg.startswith("-"))
            return lines(*(f"package:{package}" for package in installed if wanted in package))
        case ["path", package]:
            if package not in apps:
                raise Exit(1)
            return lines(f"package:/data/app/{package}-1/base.apk")
        case ["resolve-activity", "--brief", *_, "android.intent.category.HOME"]:
            return lines(MATCH, f"{shell.phone.make.launcher}/.MainActivity")
        case ["resolve-activity", "--brief", *_, package]:
            found = _launchers(shell, package)
            return (
                lines(MATCH, CHOOSER if len(found) > 1 else found[0]) if found else lines("No activity found")
            )
        case ["resolve-activity", "-n", name]:
            package, _, activity = name.partition("/")
            if package not in apps or activity != "com.whatsapp.Conversation":
                return lines("No activity found")
            exported = FLAG[not shell.phone.faults.no_jid_route]
            flags = f"  enabled=true exported={exported} directBootAware=false"
            return lines(MATCH, "ActivityInfo:", f"  name={activity}", f"  packageName={package}", flags)
        case ["query-activities", "--components", *_, package]:
            return lines(*_launchers(shell, package) or ["No activities found"])
    raise Unsupported(f"pm {' '.join(args)}")


def _launchers(shell: Shell, package: str) -> list[str]:
    return [component(package, each) for each in launcher_activities(shell.phone, package)]


def cmd(shell: Shell, args: list[str]) -> str:
    if args[:1] != ["package"]:
        raise Unsupported(f"cmd {' '.join(args)}")
    return pm(shell, args[1:])


def wm(shell: Shell, args: list[str]) -> str:
    match args:
        case ["size"]:
            return lines(f"Physical size: {WIDTH}x{HEIGHT}")
        case ["dismiss-keyguard"]:
            shell.phone.dismiss_keyguard()
            return ""
    raise Unsupported(f"wm {' '.join(args)}")


def screencap(shell: Shell, args: list[str]) -> bytes:
    if args != ["-p"]:
        raise Unsupported("screencap takes only -p")
    return screenshot(shell.phone.lit_windows(), "PNG")


PROGRAMS = {"input": inject} | {
    each.__name__: each for each in (getprop, settings, ime, pm, cmd, wm, screencap)
}
