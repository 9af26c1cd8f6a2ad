// Package protocol is the host's end of the conversation with the supervisor, the Python program
// that is PID 1 of every container. guest/frames.py is the other end.
//
// The two exchange frames over the container's standard input and output. A frame is one byte for
// its kind, four for the id of the request that it belongs to, four for its length, and a payload.
// Numbers are big-endian. The host numbers its requests from 1; frames of the start-up have id 0.
//
//	State     Frame     From        Next state  Payload
//	starting  compiled  supervisor  starting    bytecode, from an image's first container only
//	starting  preload   supervisor  starting    nothing; it asks whether to import the profile's preloads, if there are any
//	starting  preload   host        starting    1 for yes, and 0 for no
//	starting  ready     supervisor  Idle
//	Idle      run       host        Sent        a Request; data frames follow with its files and stdin
//	Idle      cell      host        Sent        the same, for a session
//	Sent      refused   supervisor  Idle        why a file could not be written
//	Sent      started   supervisor  Running
//	Running   stdout    supervisor  Running     bytes
//	Running   stderr    supervisor  Running     bytes
//	Running   call      supervisor  Running     a piece of a tool call; the calls are numbered from 1
//	Running   drop      supervisor  Running     the number of a call that the program no longer waits for
//	Running   answer    host        Running     one for each call: its number, the time left, and its result or error
//	Running   exited    supervisor  Exited      an Exit
//	Exited    exception supervisor  Exited      the name, message and traceback of the one that ended the program
//	Exited    display   supervisor  Exited      a Display
//	Exited    file      supervisor  Exited      a name and a size
//	Exited    data      supervisor  Exited      more of the last file
//	Exited    done      supervisor  Idle        the names left out or in /tmp, and whether the container is clean
//
// Between a session's calls the host may send a transfer frame, with a [Step] and then its data. The
// supervisor answers with any data and then a done frame, which has the file's size or a [FileError].
//
// A group frame from the host counts the frames that follow it, which are several runs with their data. The
// supervisor makes those runs in order, and holds what it has to send. Its first write ends the group. That begins
// with a group frame, which has the id of the last run that it has begun; the others are dropped.
//
// The host may send an interrupt at any time. The supervisor ignores one for an earlier request,
// and exits when its input ends.
//
// A program may have taken over the supervisor, so nothing that comes from it is trusted: this
// package checks the order and the ids of the frames, every size, every name and every deadline.
package protocol
