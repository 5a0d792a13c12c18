"""Speaks PMI-2 as Slurm's libpmi2 does, and prints what its neighbour has put."""

import os

descriptor, rank, size = (int(os.environ[f"PMI_{name}"]) for name in ("FD", "RANK", "SIZE"))


def ask(command, **fields):
    text = "".join(f"{key}={value.replace(';', ';;')};" for key, value in {"cmd": command, **fields}.items())
    os.write(descriptor, f"{len(text):<6}{text}".encode())
    reply = os.read(descriptor, int(os.read(descriptor, 6))).decode().replace(";;", "\0")
    answer = dict(pair.replace("\0", ";").split("=", 1) for pair in reply.split(";")[:-1])
    assert (answer["cmd"], answer["rc"]) == (f"{command}-response", "0")
    return answer


os.write(descriptor, b"cmd=init pmi_version=2 pmi_subversion=0\n")
assert b"pmi_version=2" in os.read(descriptor, 100)
assert ask("fullinit")["rank"] == str(rank)
ask("kvs-put", key=f"card-{rank}", value=f"from {rank}; a=b")
if os.environ["SLURM_LOCALID"] == "1":
    ask("info-putnodeattr", key="segment", value=f"of {rank}")
segment = ask("info-getnodeattr", key="segment", wait="TRUE")["value"]
ask("kvs-fence")
assert ask("kvs-get", key="absent")["found"] == "FALSE"
mapping = ask("info-getjobattr", key="PMI_process_mapping")["value"]
print(rank, ask("kvs-get", key=f"card-{(rank + 1) % size}")["value"], segment, mapping)
ask("finalize")
