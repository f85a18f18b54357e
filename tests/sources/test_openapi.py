import json

from discovery.sources.precedence import read_all

PETS = """
openapi: 3.0.3
paths:
  /pets/{id}:
    parameters: [{$ref: "#/components/parameters/Id"}]
    get:
      operationId: getPet
      summary: Get a pet.
      tags: [pets]
      responses:
        200: {content: {application/json: {schema: {$ref: "#/components/schemas/Pet"}}}}
    put:
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/Pet"}}}}
  /owners:
    post:
      requestBody: {$ref: "https://example.com/owner.yaml"}
components:
  parameters:
    Id: {name: id, in: path, description: The pet's id., schema: {type: integer}}
  schemas:
    Pet:
      type: object
      required: [name]
      properties:
        name: {type: string, example: Rex}
        example: {type: string, nullable: true}
        parent: {$ref: "#/components/schemas/Pet"}
"""


def test_operations_become_tools_with_references_written_out(tmp_path):
    (tmp_path / "pets.yaml").write_text(PETS)
    (get, put), (problem,) = read_all([tmp_path])

    assert (get.id, get.description, get.category) == ("tool:getPet", "Get a pet.\nGET /pets/{id}", "pets")
    assert (get.annotations, put.annotations) == ({"readOnlyHint": True}, {"readOnlyHint": False})
    assert (get.output_schema["required"], put.name) == (["name"], "put_pets_id")
    assert put.input_schema == {
        "type": "object",
        "properties": {
            "id": {"type": "integer", "description": "The pet's id."},
            "name": {"type": "string"},
            "example": {"type": ["string", "null"]},
            "parent": {"type": "object"},
        },
        "required": ["id", "name"],
    }
    assert problem.cause.startswith("POST /owners: the reference 'https://example.com/owner.yaml' leaves the document")


def test_references_that_multiply_stay_small():
    def pointer(level):
        return {"$ref": f"#/components/schemas/{level}"}

    schemas = {str(level): {"properties": {key: pointer(level + 1) for key in "abcdef"}} for level in range(40)}
    body = {"content": {"application/json": {"schema": pointer(0)}}}
    api = {"openapi": "3.1.0", "paths": {"/": {"post": {"requestBody": body}}}}
    (tool,), _ = read_all([api | {"components": {"schemas": schemas | {"40": {}}}}])

    assert len(json.dumps(tool.input_schema)) < 10_000


def test_a_circle_of_bare_references_and_an_old_version_are_explained(tmp_path):
    (tmp_path / "a.json").write_text('{"openapi": "3.1.0", "paths": {"/a": {"$ref": "#/paths/~1a"}}}')
    (tmp_path / "b.json").write_text('{"swagger": "2.0", "paths": {}}')

    assert [problem.cause for problem in read_all([tmp_path])[1]] == [
        "/a: its references go round in a circle",
        "only OpenAPI 3 is read; convert this document to it",
    ]
