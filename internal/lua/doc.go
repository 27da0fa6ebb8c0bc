// Package lua is a Lua 5.1 machine for untrusted scripts. It has no access to
// files, processes or the network, loads only source text, starts no goroutine
// and imports nothing of the server. The scripting layer and the libraries in
// the packages below this one may call it.
//
// # Setting up
//
// [Compile] gives an immutable [Chunk] that any number of states may run at
// once. A [State] belongs to one goroutine at a time. Fill its [State.Globals]
// with libraries and host functions, then [Table.Freeze] them.
//
// # A run
//
//	l.Begin(lua.Recycle)
//	l.Define(l.Globals(), argvKey, l.NewList(args).Value())
//	l.Push(l.Load(chunk))
//	if err := l.PCall(0, 1); err == nil {
//		use(l.Pop())
//	}
//	l.End()
//
// # Host functions
//
// A [GoFunc] reads its arguments with [State.Arg] or the Check methods, pushes
// its results and returns their count. It fails by calling [State.Errorf] or
// [State.Raise], which panic; PCall recovers, so use defer for anything that
// must be released. A loop whose length the script chooses calls [State.Poll].
//
// # Limits
//
// [State.Interrupt] and the memory limit end a run with an error that the
// script cannot catch. Calls nest 20,000 deep, and 200 deep through Go
// functions, metamethods and coroutines, which bounds the Go stack.
//
// Go's collector frees values, so weak tables hold their entries and __gc is
// never called. A traversal gives the array part in order and then the other
// keys in the order they were added.
package lua
