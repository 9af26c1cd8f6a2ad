package sandbox

// Info describes a sandbox.
type Info struct {
	Profiles     []ProfileInfo // the default first
	Runtime      string        // such as "runc" or "runsc"
	SharedKernel bool          // whether programs make their system calls to the host's kernel
	Concurrency  int           // for the default profile
}

// ProfileInfo is a profile on offer. Its Packages include those added when its image was built.
type ProfileInfo struct {
	Profile
	Command []string // the Docker command that starts its containers
}

// Stats counts what a sandbox is doing, for metrics.
type Stats struct {
	Running, Waiting  int   // programs
	Ready, Containers int   // in the pool; in all, those not yet removed included
	Sessions          int   // open
	CleanupFailures   int64 // removals that the engine did not confirm at the first try, ever
}
