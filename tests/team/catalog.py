"""A stand-in for Databricks' Unity Catalog, as strict as MLflow's client and users' reports say that it is."""

import json
import re
import time

from werkzeug import Response

API = "/api/2.0/mlflow/unity-catalog/"


class Refused(Exception):
    pass


def require(holds, message, code="INVALID_PARAMETER_VALUE"):
    if not holds:
        raise Refused({"error_code": code, "message": message})


class Catalog:
    def __init__(self):
        self.models, self.versions, self.files = {}, {}, {}

    def __call__(self, request):
        given = request.args.to_dict() | (request.get_json(silent=True) or {})
        try:
            if request.path.startswith("/api/2.0/fs/"):
                return self._file(request)
            if request.path.endswith("/experiments/create"):
                require(given["name"].startswith("/"), "An experiment's name must be an absolute path")
            if not request.path.startswith(API):
                return None
            answer = self._answer(request.path.removeprefix(API), request.method, given)
            return Response(json.dumps(answer or {}), content_type="application/json")
        except Refused as refusal:
            status = 404 if refusal.args[0]["error_code"] in ("RESOURCE_DOES_NOT_EXIST", "NOT_FOUND") else 400
            return Response(json.dumps(refusal.args[0]), status, content_type="application/json")

    def _answer(self, endpoint, method, given):
        name, now = given.get("name"), int(time.time() * 1000)
        match endpoint:
            case "registered-models:is-databricks-sdk-models-artifact-repository-enabled":
                return {"is_databricks_sdk_models_artifact_repository_enabled": True}
            case "registered-models/create":
                require(name.count(".") == 2, "A name has three levels")
                require(name not in self.models, "It exists", "RESOURCE_ALREADY_EXISTS")
                self.models[name] = {"name": name, "creation_timestamp": now, "tags": [], "aliases": []}
                return {"registered_model": self.models[name]}
            case "registered-models/get":
                return {"registered_model": self._found(self.models, name)}
            case "registered-models/search":
                return {"registered_models": list(self.models.values())}
            case "registered-models/set-tag":
                return self._tag(self._found(self.models, name), given)
            case "registered-models/alias" if method == "POST":
                model, alias = self._found(self.models, name), given["alias"].lower()
                others = [each for each in model["aliases"] if each["alias"] != alias]
                return model.update(aliases=[*others, {"alias": alias, "version": given["version"]}])
            case "model-versions/create":
                number = str(1 + sum(key[0] == name for key in self.versions))
                version = self.versions[name, number] = {
                    key: given.get(key) for key in ("name", "source", "run_id", "description")
                }
                version.update(version=number, creation_timestamp=now, status="READY", tags=[])
                for tag in given.get("tags", ()):
                    self._tag(version, tag)
                return {"model_version": version}
            case "model-versions/search":
                require(query := re.fullmatch(r"(name|run_id) ?= ?'(.*)'", given["filter"]), "Bad filter")
                return {"model_versions": [each for each in self.versions.values() if each[query[1]] == query[2]]}
            case "model-versions/get" | "model-versions/finalize" | "model-versions/update":
                version = self._found(self.versions, (name, given["version"]))
                version["description"] = given.get("description", version["description"])
                return {"model_version": version}
            case "model-versions/set-tag":
                return self._tag(self._found(self.versions, (name, given["version"])), given)
            case "model-versions/get-download-uri":
                return {"artifact_uri": "/only/with/the/credentials/of/a/models/uri"}
        return require(endpoint == "model-versions/emit-lineage", f"No {endpoint}", "ENDPOINT_NOT_FOUND")

    def _found(self, entities, key):
        require(key in entities, f"{key} does not exist", "RESOURCE_DOES_NOT_EXIST")
        return entities[key]

    def _tag(self, entity, tag):
        require(not re.search(r"[.,=/:-]", tag["key"]) and len(tag["value"]) <= 256, "Bad tag")
        others = [each for each in entity["tags"] if each["key"] != tag["key"]]
        entity["tags"] = [*others, {"key": tag["key"], "value": tag["value"]}]

    def _file(self, request):
        kind, _, path = request.path.removeprefix("/api/2.0/fs/").partition("/")
        path = "/" + path.strip("/")
        if kind == "files" and request.method == "PUT":
            self.files[path] = request.get_data()
            return Response(status=204)
        if kind == "files":
            require(path in self.files, "No such file", "NOT_FOUND")
            return Response(self.files[path], content_type="application/octet-stream")
        inside = {
            f"{path}/{name.removeprefix(path).split('/')[1]}" for name in self.files if name.startswith(f"{path}/")
        }
        require(kind == "directories" and inside, "No such folder", "NOT_FOUND")
        listed = [
            {"path": p, "is_directory": p not in self.files, "file_size": len(self.files.get(p, b""))} for p in inside
        ]
        return Response(json.dumps({"contents": listed}), content_type="application/json")
