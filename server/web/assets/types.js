// The shapes that the server sends and that the page keeps. This module holds no code.

/**
 * @typedef {object} WireFile
 * @property {string} name
 * @property {string} content
 * @property {"utf8" | "base64"} [encoding]
 * @property {number} [size] only on a file that came back
 */

/**
 * @typedef {object} Containment What applied to one run.
 * @property {string[]} command
 * @property {string} runtime
 * @property {boolean} shared_kernel
 * @property {number} memory_bytes
 * @property {number} cpus
 * @property {number} processes
 * @property {number} timeout_ms
 * @property {number} output_bytes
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
 * @property {Containment} [containment]
 * @property {number} duration_ms
 * @property {number} queued_ms
 * @property {number} peak_memory_bytes
 * @property {WireFile[]} [files]
 * @property {string[]} [files_omitted]
 * @property {string} [hint]
 * @property {{name: string, message: string, traceback: string}} [exception]
 * @property {{main: boolean, data: Record<string, string>}[]} [outputs] this and the next two come from a session
 * @property {string | null} [value]
 * @property {boolean} [state_lost]
 */

/**
 * @typedef {object} Profile
 * @property {string} name
 * @property {string[] | null} packages
 * @property {{memory_bytes: number, timeout_ms: number, files_bytes: number, work_bytes: number}} limits
 */

/**
 * @typedef {object} Info
 * @property {string} version
 * @property {string | null} model
 * @property {string} runtime
 * @property {Profile[]} profiles
 */

/** @typedef {{prompt?: string, code?: string, output?: string, answer?: string}} Turn */
/** @typedef {{code: string, message: string, field?: string, requestId?: string}} Problem */
/** @typedef {"generated" | "sent" | "ran" | "removed"} Stage */
/** @typedef {{id: string, name: string, blob: Blob}} Attachment */

/**
 * @typedef {object} Input What a run is given besides its task or its code.
 * @property {Attachment[]} files never changed in place, since drafts and runs share the list
 * @property {string} profile empty for the server's default
 * @property {string} [stdin]
 */

/**
 * @typedef {Input & {text: string, returnedBy?: string}} Draft What a box shows. If the text is a failed task
 * that was put back, returnedBy is that run's id.
 */

/**
 * @typedef {object} Attempt One program: a try at a one-shot task, or a step in a session.
 * @property {string} code
 * @property {string} stdout as far as it has streamed; empty once there is a result
 * @property {string} stderr
 * @property {Stage | null} stage the one under way, or where it broke off; null once all are done
 * @property {Partial<Record<Stage, number>>} times in milliseconds
 * @property {Execution} [result]
 * @property {string} [words] what the model said with a step's code
 * @property {string} [output] what the model was shown of a step's result
 */

/**
 * @typedef {object} Run One request and all that came of it.
 * @property {string} id
 * @property {"ask" | "steps" | "generate" | "execute"} route "steps" is the route ask, in a session
 * @property {string} [prompt] the task, if a model writes the code
 * @property {string} [code] the program, if it is given
 * @property {Input} input
 * @property {Turn[]} [history]
 * @property {"unsent" | "working" | "review" | "done" | "stopped" | "failed"} state
 * @property {Attempt[]} attempts
 * @property {Problem} [problem]
 * @property {string} [model]
 * @property {string} [fileNotes] what the code for reading its files leaves out or guesses, one note to a line
 * @property {string} [answer] in Markdown
 * @property {string} [warning] why the answer may not be trusted
 * @property {boolean} [stateLost] the session's variables were lost during its steps, or just before them
 * @property {string} [session] the one that its steps ran in
 * @property {string} [replayedIn] the last one in which they were run again
 * @property {boolean} [afresh] its session lacked what the earlier steps had made
 */

/**
 * @typedef {object} Session
 * @property {string} id
 * @property {string} profile
 * @property {{id: string, name: string}[]} uploaded the attachments that it has been sent; one that was not confirmed has an empty id
 * @property {string} [container] the last one that was seen to serve it
 * @property {boolean} [unheard] the server did not say, when last asked, whether it is open
 * @property {string[]} [differences] how the steps that were run again in it ended otherwise than before
 * @property {{why: string, fate: "removed" | "unconfirmed" | "unseen" | "elsewhere"}} [end] absent while it is open
 */

/**
 * @typedef {object} Entry A line of the tab's list: a thread of tasks, or one run from the editor.
 * @property {string} id
 * @property {"ask" | "run"} mode
 * @property {number} at
 * @property {Run[]} runs
 * @property {Draft} draft a thread's next task
 * @property {Session[]} sessions of which only the last may be open
 * @property {{label: string, fraction?: number}} [activity] the work on its session that is under way
 * @property {Problem} [problem] why that work failed, if it was no run's
 */

/**
 * @typedef {object} Data
 * @property {Entry["mode"]} mode
 * @property {boolean} review
 * @property {boolean} oneShot
 * @property {Draft} task the first of a new thread
 * @property {Draft} editor
 * @property {Partial<Record<Entry["mode"], string>>} open the id of the entry that each pane shows
 * @property {Entry[]} entries the newest first
 */

export {};
