package geos

import (
	"math"
	"strconv"

	"github.com/sorrel-db/sorrel/internal/commands/zsets"
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/number"
	"github.com/sorrel-db/sorrel/internal/resp"
	"github.com/sorrel-db/sorrel/internal/types/geo"
	"github.com/sorrel-db/sorrel/internal/types/zset"
)

const errUnit = resp.Error("ERR unsupported unit provided. please use M, KM, FT, MI")

// pointFrom reads the first two arguments.
func pointFrom(args [][]byte) (geo.Point, error) {
	longitude, isLongitude := number.ParseFloat(args[0])
	latitude, isLatitude := number.ParseFloat(args[1])
	point := geo.Point{Longitude: longitude, Latitude: latitude}
	switch {
	case !isLongitude || !isLatitude:
		return geo.Point{}, engine.ErrNotFloat
	case !point.Valid():
		return geo.Point{}, resp.Errorf("invalid longitude,latitude pair %s,%s", sixDecimals(longitude), sixDecimals(latitude))
	}
	return point, nil
}

func parsePoint(p *engine.Parser) geo.Point {
	point, err := pointFrom([][]byte{p.Bytes(), p.Bytes()})
	p.Require(err == nil, err)
	return point
}

func sixDecimals(f float64) []byte {
	if math.IsInf(f, 0) {
		return number.AppendFloat(nil, f)
	}
	return strconv.AppendFloat(nil, f, 'f', 6, 64)
}

// parseUnit returns the metres in a unit.
func parseUnit(p *engine.Parser) float64 {
	switch {
	case p.Word("M"):
		return 1
	case p.Word("KM"):
		return 1000
	case p.Word("FT"):
		return 0.3048
	case p.Word("MI"):
		return 1609.34
	}
	p.Fail(errUnit)
	return 1
}

func pointOf(k *engine.Key, member []byte) (geo.Point, bool) {
	score, found := zset.Score(&k.Record, member)
	return geo.HashOf(score).Point(), found
}

func writePoint(c *engine.Call, p geo.Point) {
	c.Reply.Array(2)
	c.Reply.Double(p.Longitude)
	c.Reply.Double(p.Latitude)
}

// writeDistance writes a string with four decimals.
func writeDistance(c *engine.Call, distance float64) {
	n := int64(math.RoundToEven(distance * 1e4))
	var buf [32]byte
	text := strconv.AppendInt(buf[:0], n/1e4, 10)
	point := len(text)
	text = strconv.AppendInt(text, 1e4+n%1e4, 10) // The leading 1 holds the point's place.
	text[point] = '.'
	c.Reply.Bulk(text)
}

func geoadd(c *engine.Call) error {
	p, countUpdates := c.Parse(2), false
	var rules zset.Rules
	for options := true; options; {
		switch {
		case p.Word("NX"):
			rules |= zset.IfAbsent
		case p.Word("XX"):
			rules |= zset.IfPresent
		case p.Word("CH"):
			countUpdates = true
		default:
			options = false
		}
	}
	p.Require(p.More() && p.Left()%3 == 0 && rules != zset.IfAbsent|zset.IfPresent, engine.ErrSyntax)
	if err := p.Err(); err != nil {
		return err
	}
	return zsets.Add(c, zsets.Additions{Args: c.Args[p.Index():], Width: 3, Score: parseScore, Rules: rules, CountUpdates: countUpdates})
}

func parseScore(args [][]byte) (float64, error) {
	point, err := pointFrom(args)
	return float64(point.Hash()), err
}

func geodist(c *engine.Call) error {
	p, unit := c.Parse(4), 1.0
	if p.Left() == 1 {
		unit = parseUnit(&p)
	}
	if err := p.End(); err != nil {
		return err
	}
	k, err := c.Read(1, zset.Type)
	if err != nil {
		return err
	}
	from, hasFrom := pointOf(k, c.Args[2])
	if to, hasTo := pointOf(k, c.Args[3]); hasFrom && hasTo {
		writeDistance(c, geo.Distance(from, to)/unit)
	} else {
		c.Reply.Null()
	}
	return nil
}

func geopos(c *engine.Call) error { return writePlaces(c, writePoint, (*resp.Writer).NullArray) }

func geohash(c *engine.Call) error {
	return writePlaces(c, func(c *engine.Call, p geo.Point) {
		var buf [16]byte
		c.Reply.Bulk(p.AppendText(buf[:0]))
	}, (*resp.Writer).Null)
}

func writePlaces(c *engine.Call, present func(*engine.Call, geo.Point), absent func(*resp.Writer)) error {
	k, err := c.Read(1, zset.Type)
	if err != nil {
		return err
	}
	c.Reply.Array(len(c.Args) - 2)
	for _, member := range c.Args[2:] {
		if point, found := pointOf(k, member); found {
			present(c, point)
		} else {
			absent(&c.Reply)
		}
	}
	return nil
}
