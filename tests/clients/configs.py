import json


def kubeconfig(server, name="main", user=None, namespace=None, **cluster):
    return {
        "current-context": name,
        "contexts": [{"name": name, "context": {"cluster": name, "user": name, "namespace": namespace}}],
        "clusters": [{"name": name, "cluster": {"server": server, **cluster}}],
        "users": [{"name": name, "user": user or {}}],
    }


def write(path, config):
    path.write_text(config if isinstance(config, str) else json.dumps(config))
    return path


def kubeconfig_of(server, name="main", user=None, prefix=""):
    return kubeconfig(server.url + prefix, name, user, **{"certificate-authority": server.authority})
