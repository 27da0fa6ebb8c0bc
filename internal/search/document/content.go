package document

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/number"
	"github.com/sorrel-db/sorrel/internal/search/schema"
	"github.com/sorrel-db/sorrel/internal/search/text"
	"github.com/sorrel-db/sorrel/internal/types/geo"
	"github.com/sorrel-db/sorrel/internal/types/hash"
	"github.com/sorrel-db/sorrel/internal/types/json"
)

// MaxBytes bounds what an index takes from one document.
const MaxBytes = 64 << 20

var errTooLarge = fmt.Errorf("the indexed fields have more than %d bytes", MaxBytes)

// Values is what a document has for one field.
type Values struct {
	Present bool
	// Texts holds texts, tags before they are split, a shape or a hash's vector.
	Texts [][]byte
	// Numbers holds numbers, geohashes, or the components of a JSON document's vectors, one vector after another.
	Numbers []float64
}

// Content is all that an index takes from a document. It lies partly in the record, and keeps its
// memory from one document to the next.
type Content struct {
	Key      []byte
	Fields   []Values // by the fields' numbers
	Language text.Language
	Score    float64
	Payload  []byte
	// Deadline is the key's, and FieldDeadline the earliest of a hash's fields; 0 is none.
	Deadline, FieldDeadline int64

	digest []byte
}

// A Failure says why a document does not fit its schema.
type Failure struct {
	// Field is nil if no one field is the cause.
	Field *schema.Field
	Err   error
}

// Read fills c from the open record.
func (s *Source) Read(d *schema.Definition, c *Content) *Failure {
	c.Key, c.Deadline, c.FieldDeadline = s.record.Key(), s.record.Deadline(), 0
	if !d.JSON {
		c.FieldDeadline = hash.Of(s.record).Earliest()
	}
	s.readAttributes(d, c)
	c.Fields = slices.Grow(c.Fields[:0], len(d.Fields))[:len(d.Fields)]
	size := len(c.Key) + len(c.Payload)
	for i, f := range d.Fields {
		v := &c.Fields[i]
		v.Present, v.Texts, v.Numbers = false, v.Texts[:0], v.Numbers[:0]
		if err := s.readField(f, v); err != nil {
			return &Failure{f, err}
		}
		for _, text := range v.Texts {
			size += len(text) + 1
		}
		if size += 8 * len(v.Numbers); size > MaxBytes {
			return &Failure{nil, errTooLarge}
		}
	}
	return nil
}

func (s *Source) readAttributes(d *schema.Definition, c *Content) {
	attribute := func(path *schema.Path) (value []byte) {
		if path != nil {
			value, _ = s.Text(path, false)
		}
		return value
	}
	c.Language, c.Score, c.Payload = s.Language(d), d.Score, append(c.Payload[:0], attribute(d.PayloadField)...)
	if spelling := attribute(d.ScoreField); spelling != nil {
		if score, ok := number.ParseFloat(spelling); ok && math.Abs(score) <= math.MaxFloat32 {
			c.Score = score
		}
	}
}

func (s *Source) readField(f *schema.Field, v *Values) error {
	if f.Path.JSON == nil {
		var value []byte
		if value, v.Present = s.Text(f.Path, false); !v.Present {
			return nil
		}
		return v.addText(f, value)
	}
	matches, err := s.Matches(f.Path)
	v.Present = len(matches) > 0
	for _, match := range matches {
		if err == nil {
			err = s.addJSON(f, v, match.Value, 0)
		}
	}
	return err
}

func (v *Values) addText(f *schema.Field, value []byte) error {
	switch f.Kind {
	case schema.Numeric:
		n, ok := number.ParseFloat(value)
		if !ok {
			return fmt.Errorf("Invalid numeric value: '%s'", engine.Excerpt(value)) //nolint:staticcheck // as clients know it
		}
		v.Numbers = append(v.Numbers, n)
	case schema.Geo:
		place, ok := parsePlace(value)
		if !ok {
			return fmt.Errorf("Invalid geo string: '%s'", engine.Excerpt(value)) //nolint:staticcheck // as clients know it
		}
		v.Numbers = append(v.Numbers, float64(place.Hash()))
	default:
		v.Texts = append(v.Texts, value)
	}
	return nil
}

func parsePlace(value []byte) (p geo.Point, ok bool) {
	value = bytes.TrimSpace(value)
	if i := bytes.IndexAny(value, ", "); i >= 0 {
		var ok2 bool
		p.Longitude, ok = number.ParseFloat(value[:i])
		p.Latitude, ok2 = number.ParseFloat(bytes.TrimLeft(value[i:], ", "))
		return p, ok && ok2 && p.Valid()
	}
	return p, false
}

func (s *Source) addJSON(f *schema.Field, v *Values, value json.Value, depth int) error {
	m := s.record.Mem
	switch kind := value.Kind(); {
	case kind == json.Null:
	case kind == json.Array && f.Kind == schema.Vector && value.Len() > 0 && value.At(m, 0).IsNumber():
		return s.addVector(f, v, value)
	case kind == json.Array && depth == 0 && f.Kind != schema.Shape:
		elements := value.From(m, 0)
		for element := elements.Next(); element != nil; element = elements.Next() {
			if err := s.addJSON(f, v, element, 1); err != nil {
				return err
			}
		}
	case kind == json.String && f.Kind != schema.Numeric && f.Kind != schema.Vector:
		return v.addText(f, json.Unescape(value.Text(m)))
	case kind == json.Boolean && f.Kind == schema.Tag:
		v.Texts = append(v.Texts, json.AppendText(nil, m, value))
	case value.IsNumber() && f.Kind == schema.Numeric:
		v.Numbers = append(v.Numbers, value.Float())
	default:
		return fmt.Errorf("Invalid JSON type: %s type can not represent %s field", kind, f.Kind) //nolint:staticcheck // as clients know it
	}
	return nil
}

func (s *Source) addVector(f *schema.Field, v *Values, array json.Value) error {
	if n := array.Len(); n != f.Vector.Dimensions {
		return fmt.Errorf("Invalid vector length. Expected %d, got %d", f.Vector.Dimensions, n) //nolint:staticcheck // as clients know it
	}
	elements := array.From(s.record.Mem, 0)
	for element := elements.Next(); element != nil; element = elements.Next() {
		if !element.IsNumber() {
			return errors.New("Invalid vector element: not a number") //nolint:staticcheck // as clients know it
		}
		v.Numbers = append(v.Numbers, element.Float())
	}
	return nil
}

// Fingerprint returns a number that differs, but for a chance of 2^-64, for other content or another seed.
func (c *Content) Fingerprint(seed uint64) uint64 {
	put := binary.LittleEndian.AppendUint64
	b := put(put(put(c.digest[:0], uint64(c.Deadline)), uint64(c.FieldDeadline)), math.Float64bits(c.Score))
	b = put(append(b, byte(c.Language)), xxh3.HashSeed(c.Payload, seed))
	for i := range c.Fields {
		v := &c.Fields[i]
		if !v.Present {
			b = append(b, 0)
			continue
		}
		b = binary.AppendUvarint(b, uint64(1+len(v.Texts)+len(v.Numbers)))
		for _, text := range v.Texts {
			b = put(b, xxh3.HashSeed(text, seed))
		}
		for _, n := range v.Numbers {
			b = put(b, math.Float64bits(n))
		}
	}
	c.digest = b
	return xxh3.HashSeed(b, seed)
}
