"""Commands about single measurements: answer, correct, queue and hand back."""

from argparse import Namespace
from typing import Any

from popart_client.cli import typed
from popart_client.cli.commands import MEASUREMENT_HELP, Commands, find_measurement
from popart_client.cli.sheets import standing, stored
from popart_client.cli.summaries import history_lines, queue_lines
from popart_client.cli.text import report
from popart_client.errors import InputError
from popart_client.session import Session
from popart_client.wording import counted

_VALUE_HELP = "a number, '<0.05', pass or fail"


def register(commands: Commands) -> None:
    parsers = {act: commands.on_session(act) for act in (respond, fail, correct, void)}
    for act, parser in parsers.items():
        parser.add_argument("measurement", metavar="MEASUREMENT", help=MEASUREMENT_HELP)
        if act is not respond:
            parser.add_argument("--reason", required=True, help="it is kept with the measurement")
        if act in (correct, void):
            parser.add_argument("--response", metavar="NAME", help="which of several responses")
    parsers[respond].add_argument(
        "values", metavar="VALUE", nargs="+", help=f"{_VALUE_HELP}; for several, NAME=VALUE or NAME=none for each"
    )
    parsers[correct].add_argument("value", metavar="VALUE", help=_VALUE_HELP)

    parser = commands.on_session(ran)
    parser.add_argument("measurement", metavar="MEASUREMENT", help=MEASUREMENT_HELP)
    parser.add_argument("levels", metavar="NAME=LEVEL", nargs="+", type=typed.pair, help="those that differed")
    parser.add_argument("--reason", required=True, help="it is kept with the measurement")

    parser = commands.on_session(release)
    parser.add_argument("measurements", metavar="MEASUREMENT", nargs="*", help=MEASUREMENT_HELP)
    parser.add_argument("--plate", type=int, metavar="NUMBER", help="all that are pending on this plate")
    parser.add_argument("--reason", help="it is kept with the event")

    parser = commands.on_session(queue)
    which = parser.add_mutually_exclusive_group()
    typed.add_levels(which, "--at", "the settings to measure")
    which.add_argument("--best", action="store_true", help="the best settings so far")
    which.add_argument("--clear", action="store_true", help="drop what has not been handed out")
    parser.add_argument("--replicates", type=int, default=1, metavar="N", help="how often (default 1)")
    parser.add_argument("--reason", help="it is kept with the event")


def respond(session: Session, arguments: Namespace) -> None:
    """Send one measurement's response, or several of its responses."""
    pairs = [_named(text) for text in arguments.values]
    if len(pairs) > 1 and not all(name for name, _ in pairs):
        raise InputError("Name each of several values, as in yield=81 impurity=0.4.")
    values = typed.values(arguments.server, [(name or "VALUE", text) for name, text in pairs])
    answer = values if pairs[0][0] else values["VALUE"]
    receipt = session.respond({find_measurement(session, arguments.measurement): answer})
    report(arguments.json, receipt, [*stored(receipt, "response"), standing(session)])


def fail(session: Session, arguments: Namespace) -> None:
    """Report a pending measurement as failed, which gives its place in the budget back."""
    receipt = session.respond(failed={find_measurement(session, arguments.measurement): arguments.reason})
    report(arguments.json, receipt, [*stored(receipt, "failure"), standing(session)])


def correct(session: Session, arguments: Namespace) -> None:
    """Change a response. The old value stays in its history."""
    value = arguments.server.read_typed(values={"VALUE": arguments.value}).values["VALUE"]
    measurement = find_measurement(session, arguments.measurement)
    found = session.correct(measurement, value, reason=arguments.reason, response=arguments.response)
    report(arguments.json, found, history_lines(found))


def void(session: Session, arguments: Namespace) -> None:
    """Leave a response out of the estimate. A correction brings it back."""
    measurement = find_measurement(session, arguments.measurement)
    found = session.void(measurement, reason=arguments.reason, response=arguments.response)
    report(arguments.json, found, history_lines(found))


def ran(session: Session, arguments: Namespace) -> None:
    """Record that a measurement was run at other settings than asked."""
    settings = typed.settings(arguments.server, session, arguments.levels)
    found = session.correct_settings(
        find_measurement(session, arguments.measurement), settings, reason=arguments.reason
    )
    report(arguments.json, found, history_lines(found))


def release(session: Session, arguments: Namespace) -> None:
    """Hand pending measurements back unmeasured, which frees their places in the budget."""
    if bool(arguments.measurements) == (arguments.plate is not None):
        raise InputError("Name either the measurements, or a plate with --plate NUMBER.")
    ids = [find_measurement(session, text) for text in arguments.measurements] or None
    number = session.release(ids, plate=arguments.plate, reason=arguments.reason)
    report(arguments.json, {"released": number}, [f"Released {counted(number, 'measurement')}.", standing(session)])


def queue(session: Session, arguments: Namespace) -> None:
    """Have settings measured next, as for a confirmation. With none, compare the results with the predictions."""
    if arguments.clear:
        session.clear_queue()
    settings = _best(session) if arguments.best else typed.settings(arguments.server, session, arguments.at)
    if settings is None:
        found = session.queued()
    else:
        found = session.queue([settings], replicates=arguments.replicates, reason=arguments.reason)
    report(arguments.json, found, queue_lines(found))


def _best(session: Session) -> Any:
    if (best := session.estimate(top=1).best) is None:
        raise InputError("This session has no single best setting now. Name the settings, with --at NAME=LEVEL.")
    return best.settings


def _named(text: str) -> tuple[str, str]:
    """The name is empty where there is none, as in <=0.05."""
    name, equals, value = text.partition("=")
    return (name.strip(), value) if equals and name.strip() not in ("<", ">") else ("", text)
