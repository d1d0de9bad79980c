import subprocess
from contextlib import ExitStack

import pytest

from support import SCRIPTS, TRACES
from zeek_muster.cluster.verdict import Count
from zeek_muster.errors import InputError
from zeek_muster.stress.deployed import alarm_logs
from zeek_muster.stress.tail import AlarmTail


def test_columns_are_found_by_name_as_the_log_grows(tmp_path):
    """Log::default_ext_func puts columns in front."""
    (tmp_path / "logger").mkdir()
    with ExitStack() as stack, (tmp_path / "logger/muster_alarm.log").open("w", 1) as log:
        tail = AlarmTail(stack, tmp_path)
        log.write("#fields\t_path\tts\tid\tnote\tsrc\nx\t1\ta\tn\t192.0.2.1\n")
        assert tail.count(2) == Count(2, 1, 0)
        log.write("x\t1\tb\tn\t192.0.2.1\nx\t1\ta\tn\t192.0.2.1\n")
        assert tail.count(2) == Count(2, 2, 1)


def test_a_standalone_zeek_says_where_it_logs_and_a_gzipped_log_is_refused(zeek, tmp_path):
    def status_with(setting):
        script = f'redef Muster::status_file = "{tmp_path}/status.json"; {setting}'
        command = [zeek.binary, "-b", "-r", TRACES / "port-scan.pcap", SCRIPTS, "-e", script]
        subprocess.run(command, cwd=tmp_path, check=True)
        return tmp_path / "status.json"

    (tmp_path / "logs").mkdir()
    status = status_with('redef Log::default_logdir = "logs";')
    assert alarm_logs(status) == list(tmp_path.glob("logs/muster_alarm.*")) != []
    with pytest.raises(InputError, match=r"standalone: writes no plain muster_alarm\.log"):
        alarm_logs(status_with("redef LogAscii::gzip_level = 1;"))
