from contextlib import ExitStack

from zeek_muster.cluster.verdict import Count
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
