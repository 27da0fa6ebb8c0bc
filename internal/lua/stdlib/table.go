package stdlib

import "github.com/sorrel-db/sorrel/internal/lua"

func openTable(l *lua.State) *lua.Table {
	return l.Register(l.NewTable(0, 0), lua.Library{
		"concat":   concat,
		"foreach":  forEach,
		"foreachi": forEachItem,
		"getn":     func(l *lua.State) int { return l.Return(lua.Int(l.CheckTable(1).Len())) },
		"insert":   insert,
		"maxn":     maxKey,
		"remove":   remove,
		"setn": func(l *lua.State) int {
			l.CheckTable(1)
			l.Errorf("'setn' is obsolete")
			return 0
		},
		"sort": sortTable,
	})
}

func concat(l *lua.State) int {
	separator, t := l.OptString(2, ""), l.CheckTable(1)
	first, last := l.OptInt32(3, 1), l.OptInt32(4, t.Len())
	b := l.NewBuffer()
	for i := first; i <= last; i++ {
		v := t.At(i)
		if !v.IsText() {
			l.Errorf("invalid value (%s) at index %d in table for 'concat'", v.Type(), i)
		}
		if b.AddText(v); i < last && separator != "" {
			b.Add(separator)
		}
	}
	return l.Return(b.Finish())
}

func forEach(l *lua.State) int {
	t, fn := l.CheckTable(1), l.CheckType(2, lua.TypeFunction)
	for key, value := range t.All {
		if result := l.Apply(fn, key, value); !result.IsNil() {
			return l.Return(result)
		}
	}
	return 0
}

func forEachItem(l *lua.State) int {
	t, fn := l.CheckTable(1), l.CheckType(2, lua.TypeFunction)
	for i := range t.Len() {
		if result := l.Apply(fn, lua.Int(i+1), t.At(i+1)); !result.IsNil() {
			return l.Return(result)
		}
	}
	return 0
}

func insert(l *lua.State) int {
	t := l.CheckTable(1)
	end := t.Len() + 1
	at := end
	if l.Top() == 3 {
		at = l.CheckInt32(2)
	} else if l.Top() != 2 {
		l.Errorf("wrong number of arguments to 'insert'")
	}
	for i := end; i > at; i-- {
		l.Poll() // at may be far below 1
		l.SetAt(t, i, t.At(i-1))
	}
	l.SetAt(t, at, l.Arg(l.Top()))
	return 0
}

func remove(l *lua.State) int {
	t := l.CheckTable(1)
	last := t.Len()
	at := l.OptInt32(2, last)
	if at < 1 || at > last {
		return 0
	}
	l.Push(t.At(at))
	for ; at < last; at++ {
		l.Poll() // a sparse table can have a huge length
		l.SetAt(t, at, t.At(at+1))
	}
	l.SetAt(t, last, lua.Nil())
	return 1
}

func maxKey(l *lua.State) int {
	greatest := 0.0
	for key := range l.CheckTable(1).All {
		greatest = max(greatest, key.Float())
	}
	return l.Return(lua.Number(greatest))
}
