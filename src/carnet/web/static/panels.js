// Panels: the small forms that open under a button.

export function open(panel) {
  panel.open = true;
  const field = panel.querySelector("textarea, input:not([type]), button");
  field.focus();
  field.setSelectionRange?.(field.value.length, field.value.length);
}

/** Swap in a newer part of the page, without losing what was typed into the old one. */
export function swap(old, fresh) {
  const hadFocus = old.contains(document.activeElement);
  const panel = old.querySelector(".panel[open]");
  const key = panel?.querySelector("summary").dataset.key;
  const successor = fresh.querySelector(`.panel:has(> [data-key="${key}"])`);
  old.replaceWith(fresh);
  if (successor) {
    for (const field of panel.querySelectorAll("textarea, input:not([type]), select")) {
      const untouched = field.selectedOptions?.[0].defaultSelected ?? field.value === field.defaultValue;
      if (!untouched) successor.querySelector(`[name=${field.name}]`).value = field.value;
    }
    successor.open = true;
  }
  if (hadFocus && successor) open(successor);
  else if (hadFocus) fresh.closest("[tabindex]").focus({ preventScroll: true });
}
