/**
 * Reads server-sent events, which EventSource cannot do for a POST or with a key in a header.
 * An event that the stream's end cut short is dropped.
 * @param {NonNullable<Response["body"]>} stream
 * @param {() => void} heard is told of all that arrives, heartbeats included
 * @returns {AsyncGenerator<{name: string, data: any}>}
 */
export async function* events(stream, heard) {
  const reader = stream.pipeThrough(new TextDecoderStream()).getReader();
  let [partial, name, data] = ["", "", ""];
  for (let piece = await reader.read(); !piece.done; piece = await reader.read()) {
    heard();
    const lines = piece.value.split("\n");
    lines[0] = partial + lines[0];
    partial = lines.pop() ?? "";
    for (const line of lines) {
      if (line.startsWith("event:")) name = line.slice(6).trim();
      else if (line.startsWith("data:")) data += line.slice(5);
      else if (line.trim() === "" && data !== "") {
        yield { name, data: JSON.parse(data) };
        [name, data] = ["", ""];
      }
    }
  }
}
