package layout

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
)

// Format is the version of the encodings and of what changes mean. It rises whenever an older
// node would come to another result, and a node refuses what is newer than itself.
const Format = 1

// stored is a Layout without its methods.
type stored Layout

// MarshalJSON implements json.Marshaler.
func (l *Layout) MarshalJSON() ([]byte, error) {
	return json.Marshal(struct {
		Format int
		*stored
	}{Format, (*stored)(l)})
}

// UnmarshalJSON implements json.Unmarshaler. It accepts only a layout that passes Check.
func (l *Layout) UnmarshalJSON(data []byte) error {
	*l = Layout{}
	in := struct {
		Format int
		stored
	}{}
	if err := json.Unmarshal(data, &in); err != nil {
		return err
	}
	if err := checkFormat(in.Format); err != nil {
		return err
	}
	*l = Layout(in.stored)
	if err := l.Check(); err != nil {
		return err
	}
	l.index()
	return nil
}

func checkFormat(format int) error {
	if format != Format {
		return fmt.Errorf("the cluster's state has format %d, and this version of Sorrel knows format %d", format, Format)
	}
	return nil
}

// kinds lists the changes. Their types' names and fields are part of the format.
func kinds() []Change {
	return []Change{
		Join{}, Describe{}, SetFailed{}, Forget{}, Replicate{}, Expect{},
		SetInSync{}, Promote{}, SetConfigEpoch{}, BumpEpoch{},
		AddSlots{}, DeleteSlots{}, SetSlot{}, AssignSlot{},
		BeginMove{}, FreezeMove{}, CommitMove{}, AbortMove{},
	}
}

type encodedChange struct {
	Format int
	Steps  []encodedStep
}

type encodedStep struct {
	Kind   string
	Fields json.RawMessage
}

// EncodeChange returns a change as JSON.
func EncodeChange(change Change) ([]byte, error) {
	batch, isBatch := change.(Batch)
	if !isBatch {
		batch = Batch{change}
	}
	out := encodedChange{Format: Format}
	for _, step := range batch {
		fields, err := json.Marshal(step)
		if err != nil {
			return nil, err
		}
		out.Steps = append(out.Steps, encodedStep{reflect.TypeOf(step).Name(), fields})
	}
	return json.Marshal(out)
}

// DecodeChange reads what EncodeChange wrote. It refuses a kind or a field that it does not know.
func DecodeChange(data []byte) (Change, error) {
	var in encodedChange
	if err := json.Unmarshal(data, &in); err != nil {
		return nil, err
	}
	if err := checkFormat(in.Format); err != nil {
		return nil, err
	}
	batch := make(Batch, len(in.Steps))
	for i, step := range in.Steps {
		var err error
		if batch[i], err = step.decode(); err != nil {
			return nil, err
		}
	}
	if len(batch) == 1 {
		return batch[0], nil
	}
	return batch, nil
}

func (s encodedStep) decode() (Change, error) {
	for _, kind := range kinds() {
		if t := reflect.TypeOf(kind); t.Name() == s.Kind {
			change := reflect.New(t)
			decoder := json.NewDecoder(bytes.NewReader(s.Fields))
			decoder.DisallowUnknownFields()
			err := decoder.Decode(change.Interface())
			return change.Elem().Interface().(Change), err
		}
	}
	return nil, fmt.Errorf("unknown change %.40q", s.Kind)
}
