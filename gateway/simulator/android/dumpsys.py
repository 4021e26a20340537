"""`dumpsys`, in Android 14's layout, including the lines that can mislead a parser."""

from gateway.simulator.android.activities import component
from gateway.simulator.android.notifications import notifications
from gateway.simulator.android.program import Shell, lines
from gateway.simulator.faults import Unsupported
from gateway.simulator.phone import VirtualPhone
from gateway.simulator.screens.view import FLAG, HEIGHT, WIDTH

NEVER = str(2**31 - 1)


def dumpsys(shell: Shell, args: list[str]) -> str:
    phone = shell.phone
    match args:
        case ["notification", *flags] if flags in ([], ["--noredact"]):
            return notifications(phone, redact=not flags or phone.faults.always_redacts)
        case ["notification", "--package", package, *flags] if flags in ([], ["--noredact"]):
            only = "" if phone.faults.ignores_package_filter else package
            return notifications(phone, redact=not flags or phone.faults.always_redacts, only=only)
        case ["package", package]:
            return _package(phone, package)
        case ["window"]:
            return _policy(phone) + _displays(phone) + _windows(phone)
    if report := REPORTS.get(" ".join(args)):
        return report(phone)
    raise Unsupported(f"dumpsys {' '.join(args)}")


def _power(phone: VirtualPhone) -> str:
    def uptime(moment: float) -> str:
        return f"{(moment - phone.booted_at) * 1000:.0f} ({(phone.clock.now() - moment) * 1000:.0f} ms ago)"

    timeout = f"{phone.screen_timeout * 1000:.0f}" if phone.screen_timeout else NEVER
    return f"""POWER MANAGER (dumpsys power)

Power Manager State:
  mDirty=0x0
  mWakefulness={"Awake" if phone.screen_on else "Asleep"}
  mWakefulnessChanging=false
  mIsPowered={FLAG[phone.charging]}
  mPlugType={2 * phone.charging}
  mBatteryLevel={phone.battery_percent}
  mStayOn=false
  mBootCompleted=true
  mHalInteractiveModeEnabled={FLAG[phone.screen_on]}
  mLastWakeTime={uptime(phone.woke_at)}
  mLastSleepTime={uptime(phone.slept_at)}
  mLastSleepReason=power_button
  mLastInteractivePowerHintTime={uptime(phone.last_activity)}
  mLastScreenBrightnessBoostTime={uptime(phone.booted_at)}
  mHoldingDisplaySuspendBlocker={FLAG[phone.screen_on]}

Settings and Configuration:
  mScreenOffTimeoutSetting={timeout}
  mUserActivityTimeoutOverrideFromWindowManager=-1

Screen off timeout: {timeout} ms

Display Power: com.android.server.power.PowerManagerService$1@4c1d7e2

Display Group User Activity:
  displayGroupId=0
  userActivitySummary={"0x1" if phone.screen_on else "0x0"}
  lastUserActivityTime={uptime(phone.last_activity)}
  lastUserActivityTimeNoChangeLights={uptime(phone.booted_at)}
"""


def _policy(phone: VirtualPhone) -> str:
    return f"""WINDOW MANAGER POLICY STATE (dumpsys window policy)
    mKeyguardOccluded=false mKeyguardOccludedChanged=false mPendingKeyguardOccluded=false
    KeyguardServiceDelegate
      showing={FLAG[phone.locked]}
      showingAndNotOccluded=true
      inputRestricted={FLAG[phone.locked]}
      occluded=false
      secure={FLAG[phone.pin is not None]}
      dreaming=false
      systemIsReady=true
      deviceHasKeyguard=true
      enabled=true
      screenState=SCREEN_STATE_{"ON" if phone.screen_on else "OFF"}
      interactiveState=INTERACTIVE_STATE_{"AWAKE" if phone.screen_on else "SLEEP"}
      KeyguardStateMonitor
        mIsShowing={FLAG[phone.locked]}
        mSimSecure={FLAG[phone.sim_locked]}
        mInputRestricted={FLAG[phone.locked]}
        mTrusted={FLAG[phone.trusted]}
        mCurrentUserId=0
"""


def _top_activity(phone: VirtualPhone) -> str:
    return phone.screen.activity if phone.screen else f"{phone.foreground}.MainActivity"


def _record(phone: VirtualPhone) -> str:
    return f"ActivityRecord{{8e1f0a4 u0 {component(phone.foreground, _top_activity(phone))} t41}}"


def _displays(phone: VirtualPhone) -> str:
    focus = "NotificationShade" if phone.locked else f"{phone.foreground}/{_top_activity(phone)}"
    return lines(
        "WINDOW MANAGER DISPLAY CONTENTS (dumpsys window displays)",
        f"  mCurrentFocus=Window{{5b2c9d1 u0 {focus}}}" if phone.screen_on else "  mCurrentFocus=null",
        f"  mFocusedApp={_record(phone)}",
        f"    mAwake={FLAG[phone.screen_on]} mScreenOnFully={FLAG[phone.screen_on]}",
        f"    mShowingDream=false mDreamingLockscreen={FLAG[phone.locked]}",
    )


def _windows(phone: VirtualPhone) -> str:
    """Since Android 10 this section no longer says which window has the focus."""
    return lines(
        "WINDOW MANAGER WINDOWS (dumpsys window windows)",
        f"  Window #0 Window{{5b2c9d1 u0 {phone.foreground}/{_top_activity(phone)}}}:",
    )


def _activities(phone: VirtualPhone) -> str:
    return lines(
        "ACTIVITY MANAGER ACTIVITIES (dumpsys activity activities)",
        f"      topResumedActivity={_record(phone)}",
        f"  ResumedActivity: {_record(phone)}",
    )


def _activity_top(phone: VirtualPhone) -> str:
    return lines(f"  ACTIVITY {component(phone.foreground, _top_activity(phone))} 8e1f0a4 pid=4200")


def _trust(phone: VirtualPhone) -> str:
    locked = phone.locked and phone.pin is not None and not phone.trusted
    return lines(
        "Trust manager state:",
        f' User "Owner" (id=0, flags=0xc13) (current): trusted={phone.trusted:d}, '
        f"trustManaged={phone.trusted:d}, deviceLocked={locked:d}, "
        "isActiveUnlockRunning=0, strongAuthRequired=0x0",
    )


def _telephony(phone: VirtualPhone) -> str:
    # Two SIM slots; the call is on the second.
    slots = (
        f"  Phone Id={slot}\n    mCallState={2 * slot * phone.in_call}\n    mRingingCallState=0"
        for slot in (0, 1)
    )
    return lines("last known state:", *slots)


def _audio(phone: VirtualPhone) -> str:
    mode = "MODE_IN_CALL" if phone.in_call else "MODE_NORMAL"
    return lines("Audio mode: ", f"- Requested mode = {mode}", f"- Actual mode = {mode}")


def _battery(phone: VirtualPhone) -> str:
    readings = (
        "AC powered: false",
        f"USB powered: {FLAG[phone.charging]}",
        "status: 2",
        "health: 2",
        "present: true",
        f"level: {phone.battery_percent}",
        "scale: 100",
    )
    return lines("Current Battery Service state:", *(f"  {reading}" for reading in readings))


def _display(phone: VirtualPhone) -> str:
    return lines(
        "DISPLAY MANAGER (dumpsys display)",
        f"  mViewports=[DisplayViewport{{type=INTERNAL, valid=true, isActive=true, displayId=0, "
        f"orientation=0, deviceWidth={WIDTH}, deviceHeight={HEIGHT}}}]",
        f"  mScreenState={'ON' if phone.screen_on else 'OFF'}",
    )


def _input_method(phone: VirtualPhone) -> str:
    return lines(
        "Current Input Method Manager state:",
        f"  mCurMethodId={phone.ime}",
        f"  mInputShown={FLAG[phone.display.keyboard]}",
    )


def _package(phone: VirtualPhone, package: str) -> str:
    if not (app := phone.apps.get(package)):
        return lines(f"Unable to find package: {package}")
    return lines(
        "Packages:",
        f"  Package [{package}] (7d3e9b0):",
        "    appId=10290",
        f"    versionCode={app.version.replace('.', '')} minSdk=21 targetSdk=35",
        f"    versionName={app.version}",
        "    flags=[ HAS_CODE ALLOW_CLEAR_USER_DATA ALLOW_BACKUP ]",
    )


REPORTS = {
    "power": _power,
    "window policy": _policy,
    "window windows": _windows,
    "activity activities": _activities,
    "activity top": _activity_top,
    "trust": _trust,
    "telephony.registry": _telephony,
    "audio": _audio,
    "battery": _battery,
    "display": _display,
    "input_method": _input_method,
}
