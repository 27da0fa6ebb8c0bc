package slots

import "testing"

func TestOf(t *testing.T) {
	for key, want := range map[string]Slot{"": 0, "123456789": 0x31C3, "foo": 12182, "a{foo}b{bar}": 12182, "{foo}": 12182} {
		if got := Of([]byte(key)); got != want {
			t.Errorf("%q is in slot %d, not %d", key, got, want)
		}
	}
	if Of([]byte("{}{foo}")) == Of([]byte("foo")) {
		t.Error("a tag after empty braces counts")
	}
}
