// Package sandbox runs untrusted Python in locked, single-use Docker containers
// and proves each container gone.
//
// Most callers need three calls:
//
//	box, err := sandbox.New(ctx, sandbox.Config{})
//	if err != nil {
//		return err
//	}
//	defer box.Close()
//
//	result, err := box.Run(ctx, sandbox.Program{Code: "print(6 * 7)"})
//	fmt.Print(result.Stdout) // 42
//
// A program that fails is a [Result]. An error means that brz could not run it:
// see [ErrBusy], [ErrUnavailable] and [InputError].
//
// [Sandbox.Batch] runs many programs on a few containers, [Sandbox.Judge] runs programs
// on tests, and [Sandbox.Open] keeps one interpreter between calls. Package image builds the images.
package sandbox
