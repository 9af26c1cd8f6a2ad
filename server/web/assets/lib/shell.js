// Commands for a POSIX shell, safe to paste whatever text they carry.

/** @param {string} word */
export function quote(word) {
  return /^[\w@%+:,./-][\w@%+=:,./-]*$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;
}

/**
 * The call that made a run. The key is left to a variable. The body is a quoted here-document, in
 * which the shell expands nothing, and which no line of JSON can end.
 * @param {{path: string, body: object}} request
 */
export function curl({ path, body }) {
  const json = JSON.stringify(body, null, 2).replace(
    /[\u007f-\u009f\u2028-\u202e\u2066-\u2069]/g, // what a terminal might act on
    (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
  return [
    `curl -sS ${quote(new URL(`v1/${path}`, location.origin + location.pathname).href)} \\`,
    `  -H "Authorization: Bearer $BRZ_API_KEY" \\`,
    `  -H 'Content-Type: application/json' \\`,
    `  --data-binary @- <<'JSON'`,
    json,
    "JSON\n",
  ].join("\n");
}
