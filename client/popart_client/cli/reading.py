"""Commands that only look."""

from argparse import Namespace
from collections.abc import Iterator

from popart_client.cli import summaries, typed
from popart_client.cli.commands import MEASUREMENT_HELP, Commands, find_measurement, terms_of
from popart_client.cli.text import report, say, table
from popart_client.client import Client
from popart_client.session import Session
from popart_client.wording import settings_text

_OUTLIERS_SHOWN = 10


def register(commands: Commands) -> None:
    parser = commands.add(list_sessions, "list")
    parser.add_argument("search", metavar="SEARCH", nargs="?", help="part of a name")
    parser.add_argument("--phase", help="only those in this phase")
    commands.on_session(show)
    parser = commands.on_session(estimate)
    parser.add_argument("--top", type=int, metavar="N", help="how many of the best candidates to show (default 5)")
    parser.add_argument("--all", action="store_true", help="show every effect")
    parser.add_argument("--terms", action="append", help="analyse with other terms, such as quadratic (repeatable)")
    parser.add_argument("--response", metavar="NAME", help="whose effects to show (default: the first)")
    commands.on_session(predict).add_argument(
        "--at",
        action="append",
        nargs="+",
        type=typed.pair,
        required=True,
        metavar="NAME=LEVEL",
        help="a level of each factor (repeatable)",
    )
    commands.on_session(events).add_argument("--kind", help="only those of one kind, such as changed or corrected")
    parser = commands.on_session(measurements)
    parser.add_argument(
        "--status", help="only those that are pending, completed, failed, voided, released or abandoned"
    )
    parser.add_argument("--client", help="only those of this instrument")
    commands.on_session(history).add_argument("measurement", metavar="MEASUREMENT", help=MEASUREMENT_HELP)
    commands.on_session(withdrawn)


def list_sessions(client: Client, arguments: Namespace) -> None:
    """List the sessions, newest first."""
    found = list(client.sessions(search=arguments.search, phase=arguments.phase))
    rows = [[s.id, s.name, summaries.phase(s), summaries.progress(s), summaries.moment(s.created_at)] for s in found]
    header = ["Session", "Name", "Phase", "Responses", "Created"]
    report(arguments.json, found, table(header, rows) if rows else ["No sessions."])


def show(session: Session, arguments: Namespace) -> None:
    """Show how far along a session is."""
    status = session.status()
    report(arguments.json, status, summaries.session_lines(status))


def estimate(session: Session, arguments: Namespace) -> None:
    """Show which factors matter, their effects, and the best candidates."""
    options = {"top": arguments.top, "terms": terms_of(arguments.terms), "response": arguments.response}
    found = session.estimate(**options)

    def lines() -> Iterator[str]:
        yield from session.estimate_text(all=arguments.all, **options).splitlines()
        outliers = [next(session.measurements(after=sequence - 1)) for sequence in found.outliers[:_OUTLIERS_SHOWN]]
        yield from summaries.outlier_lines(outliers)

    report(arguments.json, found, lines())


def predict(session: Session, arguments: Namespace) -> None:
    """Predict the response at settings of your own."""
    levels_of = typed.session_levels(session)
    settings = [typed.levels(arguments.server, pairs, levels_of) for pairs in arguments.at]
    if arguments.json:
        report(True, session.predict(settings), ())
    else:
        say(*session.predict_text(settings).lstrip().splitlines())


def events(session: Session, arguments: Namespace) -> None:
    """Show who changed what, when and why."""
    found = list(session.events(kind=arguments.kind))
    report(arguments.json, found, summaries.event_lines(found))


def measurements(session: Session, arguments: Namespace) -> None:
    """List a session's measurements."""
    found = list(session.measurements(status=arguments.status, client=arguments.client))
    report(arguments.json, found, summaries.measurement_lines(found))


def history(session: Session, arguments: Namespace) -> None:
    """Show one measurement, and the corrections to its response."""
    found = session.measurement(find_measurement(session, arguments.measurement))
    report(arguments.json, found, summaries.history_lines(found))


def withdrawn(session: Session, arguments: Namespace) -> None:
    """List the candidates that are no longer offered."""
    found = session.withdrawn()
    rows = [[each.candidate, settings_text(each.settings), each.reason] for each in found]
    report(arguments.json, found, table(["Candidate", "Settings", "Reason"], rows) if rows else ["None is withdrawn."])
