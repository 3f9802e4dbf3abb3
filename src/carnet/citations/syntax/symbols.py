"""The definitions in a syntax tree, by their dotted names."""

import re
from collections.abc import Iterator

from tree_sitter import Node


def _named_by(field: str, kinds: str) -> dict[str, str]:
    return dict.fromkeys(kinds.split(), field)


# For each kind of node that defines something, the field that holds its name.
_SCRIPT = {
    **_named_by(
        "name",
        """function_declaration generator_function_declaration function_signature class_declaration
        abstract_class_declaration method_definition method_signature abstract_method_signature
        public_field_definition property_signature interface_declaration type_alias_declaration
        enum_declaration enum_assignment internal_module module variable_declarator""",
    ),
    "field_definition": "property",
    "pair": "key",
    "assignment_expression": "left",
}
_DEFINERS = {
    "python": {
        **_named_by("name", "function_definition class_definition"),
        **_named_by("left", "assignment type_alias_statement"),
    },
    "go": _named_by(
        "name",
        """function_declaration method_declaration type_spec type_alias const_spec var_spec
        field_declaration method_elem""",
    ),
    "rust": {
        **_named_by(
            "name",
            """function_item function_signature_item struct_item enum_item union_item trait_item
            type_item const_item static_item mod_item macro_definition enum_variant
            field_declaration""",
        ),
        "impl_item": "type",
    },
    "java": _named_by(
        "name",
        """class_declaration interface_declaration enum_declaration record_declaration
        annotation_type_declaration method_declaration constructor_declaration enum_constant
        annotation_type_element_declaration variable_declarator""",
    ),
}
# Named only outside functions, where they are no local variables.
_VALUES = frozenset({"assignment", "assignment_expression", "variable_declarator", "pair"})
_VALUES |= {"var_spec", "const_spec"}
# Nodes that add decorators, modifiers or a type to the definition inside them.
_WRAPPERS = frozenset(
    [
        "decorated_definition",
        "export_statement",
        "lexical_declaration",
        "variable_declaration",
        "ambient_declaration",
        "field_declaration",
        "constant_declaration",
    ]
)
_PREFIXES = ("attribute_item", "decorator")
_NO_DEFINITIONS = re.compile("comment|string|parameters|import|token_tree|jsx_|type_annotation")
_PYTHON_HOLDERS = re.compile("module|block|ERROR|_statement|_clause|_definition|assignment")
_FUNCTION = re.compile("function|method|constructor_decl|lambda|func_literal")
_NAME = re.compile(r"[\w$#]+(?:\.[\w$#]+)*")
_EXPORTS = re.compile(r"^(?:module\.)?exports(?:\.|$)|^this\.|(?<=\.)prototype\.|\.prototype$")


def definitions(root: Node, language: str) -> dict[str, list[Node]]:
    """Each name with the nodes that make it up, in the file's order."""
    definers = _DEFINERS.get(language, _SCRIPT)
    found: dict[str, list[Node]] = {}
    pending = [(root, "", False)]
    while pending:
        node, scope, local = pending.pop()
        kind = node.type
        if kind in definers:
            names = list(_names(node, definers[kind], scope))
            is_variable = local and kind in _VALUES and not _holds_function(node)
            for name in names if kind != "impl_item" and not is_variable else ():
                found.setdefault(name, []).extend(_extent(node))
            scope = f"{names[0]}." if names else scope
        elif kind == "export_statement" and (value := node.child_by_field_name("value")):
            found.setdefault("default", []).append(node)
            scope = "" if value.type == "object" else "default."
        local = local or bool(_FUNCTION.search(kind))
        for child in reversed(node.named_children):
            if child.named_child_count and _may_define(child.type, language):
                pending.append((child, scope, local))
    return found


def _may_define(kind: str, language: str) -> bool:
    return bool(
        _PYTHON_HOLDERS.search(kind) if language == "python" else not _NO_DEFINITIONS.search(kind)
    )


def _names(node: Node, field: str, scope: str) -> Iterator[str]:
    if receiver := node.child_by_field_name("receiver"):
        scope = f"{_type_name(receiver)}."
    for target in node.children_by_field_name(field):
        if node.type == "impl_item":
            yield scope + _type_name(target)
            continue
        is_list = target.type.endswith(("_pattern", "pattern_list"))
        for each in target.named_children if is_list else [target]:
            name = _EXPORTS.sub("", _text(each).strip("'\"")) if field != "name" else _text(each)
            if _NAME.fullmatch(name):
                yield scope + name


def _type_name(node: Node) -> str:
    """`Stack` in `(s *Stack[T])` and in `&'a mut crate::Stack<T>`."""
    words = re.findall(r"\w+", re.split(r"(?<=\w)\s*[<\[]", _text(node))[0])
    return str(words[-1]) if words else "_"


def _holds_function(node: Node) -> bool:
    value = node.child_by_field_name("value") or node.child_by_field_name("right")
    return value is not None and bool(_FUNCTION.search(value.type))


def _extent(node: Node) -> list[Node]:
    """A definition with its decorators, attributes and modifiers."""
    while (parent := node.parent) and parent.type in _WRAPPERS:
        if sum(child.type == node.type for child in parent.named_children) > 1:
            break
        node = parent
    nodes = [node]
    while (before := nodes[0].prev_named_sibling) and (before.is_extra or before.type in _PREFIXES):
        nodes.insert(0, before)
    return [each for each in nodes if each is node or not each.is_extra]


def _text(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")
