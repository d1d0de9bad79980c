"""Muster leaves other scripts' logging as Zeek made it."""

from support.live import wait_until_equal
from support.traffic import sensitive_requests

SCRIPT = """
module Other;
export { redef enum Notice::Type += { Delayed }; }

event Muster::incident_logged(info: Muster::IncidentInfo)
    {
    if ( info$state == "open" )
        NOTICE(Notice::Info($note=Delayed));
    }

hook Log::log_stream_policy(rec: any, id: Log::ID)
    {
    if ( id == Notice::LOG && ( rec as Notice::Info )$note == Delayed )
        Log::delay(id, rec);
    }
"""


def test_a_notice_whose_delay_is_never_finished_is_still_logged(lab):
    live = lab("broker", workers=1, proxies=1, script=SCRIPT)
    live.send(sensitive_requests(1))
    wait_until_equal(
        lambda: sorted(row["note"] for row in live.logs.rows("notice")),
        ["Muster::Sensitive_URL", "Other::Delayed"],
    )
