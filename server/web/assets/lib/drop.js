/**
 * Takes files dropped anywhere on the page, which would otherwise replace it, or pasted into it.
 * @param {(files: File[]) => void} take
 */
export function onFiles(take) {
  let depth = 0;
  /** @type {(type: "dragenter" | "dragover" | "dragleave" | "drop", next: () => number) => void} */
  const track = (type, next) =>
    addEventListener(type, (event) => {
      if (!event.dataTransfer?.types.includes("Files")) return;
      event.preventDefault();
      depth = next();
      document.body.classList.toggle("dropping", depth > 0);
      if (type === "drop") take([...event.dataTransfer.files]);
    });
  track("dragenter", () => depth + 1);
  track("dragover", () => depth);
  track("dragleave", () => Math.max(depth - 1, 0));
  track("drop", () => 0);

  document.addEventListener("paste", ({ clipboardData }) => {
    // Cells copied from a spreadsheet come as text and as a picture; the text is what was meant.
    if (clipboardData?.files.length && !clipboardData.types.includes("text/plain")) take([...clipboardData.files]);
  });
}
