"""Inside the lab: a source, its namespaces, a foreign Secret among them, and the sync processes that serve them."""

import http.client
import itertools
import json
import subprocess
from contextlib import ExitStack, closing

from podtug.clients.objects import Objects
from podtug.model.message import Ref
from tests.e2e.faults import obj, secret
from tests.e2e.lab import PODTUG, Lab
from tests.e2e.sync_proxy import API_PORT, LAB, write_kubeconfig
from tests.e2e.syncing import render

NAME = "regcred"
_ports = itertools.count(8100)  # the lab's network is its own, and the kernel hands out none as low as these


def eventually(predicate):
    return Lab.eventually(predicate, interval=0.3)


class Running:
    """One `podtug sync`."""

    def __init__(self, log, *args):
        self.log, self._port = log, next(_ports)
        with log.open("w") as file:
            self.process = subprocess.Popen([PODTUG, "sync", "--listen", f"127.0.0.1:{self._port}", *args], stderr=file)

    def ask(self, path):
        """The status and the text of an endpoint."""
        with closing(http.client.HTTPConnection("127.0.0.1", self._port, timeout=120)) as connection:
            try:
                connection.request("GET", path)
            except ConnectionRefusedError:
                return None, ""
            answer = connection.getresponse()
            return answer.status, answer.read().decode()

    def answers(self, path, status):
        eventually(lambda: self.ask(path)[0] == status)

    def measures(self, line):
        eventually(lambda: line in self.ask("/metrics")[1].splitlines())

    def records(self):
        return [json.loads(line) for line in self.log.read_text().split("\n")[:-1]]

    def kill(self):
        self.process.kill()
        self.process.wait()


class Stage(ExitStack):
    def __init__(self, cluster, name):
        super().__init__()
        self.objects, self.name, self.running = Objects(cluster), name, []
        self.source, self.lease = Ref("Secret", name, NAME), Ref("Lease", name, f"{name}-sync")
        self.targets, self._uids, self._rotations = [], {}, 0
        self._add_namespace(name)
        self.objects.create(self.source, secret())
        self._foreign_ref = Ref("Secret", self._add_namespace(f"{name}-foreign"), NAME)
        self._foreign = self.objects.create(self._foreign_ref, secret(login="tenant:their-own"))
        self.add_target()
        self.token = self._install_chart()

    def add_target(self):
        self.targets.append(self._add_namespace(f"{self.name}-{len(self.targets)}"))
        return self.targets[-1]

    def sync(self, *args, rule=True, elect=False):
        scope = (f"{self.name}/{NAME}", "--to-namespace", f"{self.name}-*") if rule else ()
        election = ("--lease", f"{self.name}/{self.lease.name}") if elect else ("--no-leader-elect",)
        own = () if "--kubeconfig" in args else ("--kubeconfig", write_kubeconfig(self.token, "lab", lab=API_PORT))
        running = Running(LAB / "log" / f"sync-{self.name}-{len(self.running)}.jsonl", *own, *scope, *election, *args)
        self.running.append(running)
        self.callback(running.kill)
        return running

    def change(self):
        """Rotates the source, and makes a namespace."""
        self._rotations += 1
        self.objects.put(self.source, secret(login=f"puller:password-{self._rotations}"))
        return self.add_target()

    def copy(self, namespace):
        return self.objects.get(Ref("Secret", namespace, NAME))

    def converges(self, *, but=()):
        """Each copy comes to match the source, and is the object that it always was. The foreign Secret is as made."""
        wanted = self.objects.get(self.source)["data"]
        for namespace in (each for each in self.targets if each not in but):
            eventually(lambda namespace=namespace: (self.copy(namespace) or {}).get("data") == wanted)
        self.lost_nothing()

    def lost_nothing(self):
        for namespace in self.targets:
            if (copy := self.copy(namespace)) or namespace in self._uids:
                assert copy, f"the copy in {namespace} is gone"
                uid = copy["metadata"]["uid"]
                assert self._uids.setdefault(namespace, uid) == uid, f"the copy in {namespace} was replaced"
        assert self.objects.get(self._foreign_ref) == self._foreign

    def _install_chart(self):
        """Returns a token of the chart's ServiceAccount, under which every sync here runs."""
        rules = [{"source": f"{self.name}/{NAME}", "toNamespaces": [f"{self.name}-*"]}]
        for each in render(self.name, "sync", {"rules": rules}):
            self.objects.create(Ref(each["kind"], each["metadata"].get("namespace")), each)
        url = f"/api/v1/namespaces/{self.name}/serviceaccounts/{self.name}-sync/token"
        return json.loads(self.objects.cluster.request("POST", url, body=b'{"spec": {}}'))["status"]["token"]

    def _add_namespace(self, name):
        self.objects.create(Ref("Namespace", "", name), obj("Namespace", name))
        return name
