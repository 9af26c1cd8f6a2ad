// The shapes that the server sends and that the page keeps. This module holds no code.

/**
 * @typedef {object} WireFile
 * @property {string} name
 * @property {string} content
 * @property {"utf8" | "base64"} [encoding]
 * @property {number} [size] only on a file that came back
 */

/**
 * @typedef {object} Execution
 * @property {"ok" | "error" | "timeout" | "memory_limit" | "output_limit" | "killed"} status
 * @property {string} stdout
 * @property {string} stderr
 * @property {string} [stdout_base64]
 * @property {string} [stderr_base64]
 * @property {number | null} exit_code
 * @property {string | null} signal
 * @property {boolean} oom_killed
 * @property {boolean | null} cleanup_success
 * @property {string} container
 * @property {string} image
 * @property {number} duration_ms
 * @property {number} queued_ms
 * @property {number} peak_memory_bytes
 * @property {WireFile[]} [files]
 * @property {string[]} [files_omitted]
 * @property {string} [hint]
 */

/**
 * @typedef {object} Profile
 * @property {string} name
 * @property {string} image
 * @property {string[] | null} packages
 * @property {string[]} command
 * @property {{memory_bytes: number, cpus: number, processes: number, timeout_ms: number,
 *   output_bytes: number, files_bytes: number}} limits
 */

/**
 * @typedef {object} Info
 * @property {string} version
 * @property {string | null} model
 * @property {string} runtime
 * @property {boolean} shared_kernel
 * @property {Profile[]} profiles
 */

/**
 * @typedef {object} Body
 * @property {string} [prompt]
 * @property {{prompt: string, code: string, output: string}[]} [history]
 * @property {number} [max_attempts]
 * @property {string} [code]
 * @property {string} [stdin]
 * @property {string} [profile]
 * @property {WireFile[]} [files]
 */

/** @typedef {"ask" | "generate" | "execute"} Route */
/** @typedef {{code: string, message: string, requestId?: string}} Problem */
/** @typedef {"generated" | "sent" | "ran" | "removed"} Step */

/**
 * @typedef {object} Attempt One program on its way through one container.
 * @property {string} code
 * @property {string} stdout
 * @property {string} stderr
 * @property {Step | null} step the one under way, or where it broke off; null once all are done
 * @property {Partial<Record<Step, number>>} times in milliseconds
 * @property {Execution} [result]
 */

/**
 * @typedef {object} Run One call and all that came of it, as plain data that survives a reload.
 * @property {Route} route
 * @property {Body} body
 * @property {string} [prompt] the task, if a model wrote the code
 * @property {"working" | "review" | "done" | "stopped" | "failed"} state
 * @property {Attempt[]} attempts
 * @property {Problem} [problem]
 * @property {string} [model]
 * @property {string} [fileNotes] what the code for reading its files leaves out or guesses, one note to a line
 * @property {Profile} [profile]
 * @property {{runtime: string, shared_kernel: boolean}} [host]
 */

/**
 * @typedef {object} Entry A line of the tab's list: a thread of tasks, or one run from the editor.
 * @property {"ask" | "run"} mode
 * @property {number} at
 * @property {Run[]} runs
 */

export {};
