package geos

import (
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/resp"
	"github.com/sorrel-db/sorrel/internal/types/geo"
	"github.com/sorrel-db/sorrel/internal/types/zset"
)

const (
	errNoMember       = resp.Error("ERR could not decode requested zset member")
	errRadius         = resp.Error("ERR need numeric radius")
	errWidth          = resp.Error("ERR need numeric width")
	errHeight         = resp.Error("ERR need numeric height")
	errNegativeRadius = resp.Error("ERR radius cannot be negative")
	errNegativeBox    = resp.Error("ERR height or width cannot be negative")
	errCount          = resp.Error("ERR COUNT must be > 0")
	errAny            = resp.Error("ERR the ANY argument requires COUNT argument")

	noDetails        = " is not compatible with WITHDIST, WITHHASH and WITHCOORD options"
	errRadiusDetails = resp.Error("ERR STORE option in GEORADIUS" + noDetails)
	errSearchDetails = resp.Error("ERR GEOSEARCHSTORE" + noDetails)
)

// details is a set of things to tell about each match.
type details uint8

const (
	withDistance details = 1 << iota
	withHash
	withPoint
)

// query is what a search asks for.
type query struct {
	source *engine.Key
	area   geo.Area
	unit   float64 // in metres

	details details
	order   int   // 1 for the nearest first, -1 for the farthest, 0 for as found
	count   int64 // 0 for all
	any     bool  // the first count that are found will do

	destination    int // the index of the key to store in, if any
	storesDistance bool
}

// open opens the source at an index, and returns a parser of the arguments after it.
func (q *query) open(c *engine.Call, index int) engine.Parser {
	var err error
	p := c.Parse(index + 1)
	if q.source, err = c.Read(index, zset.Type); err != nil {
		p.Fail(err)
	}
	return p
}

func (q *query) parseMember(p *engine.Parser) {
	if member := p.Bytes(); p.Err() == nil && q.source.Exists() {
		var found bool
		q.area.Center, found = pointOf(q.source, member)
		p.Require(found, errNoMember)
	}
}

func (q *query) parseRadius(p *engine.Parser) {
	radius := p.FloatOr(errRadius)
	p.Require(radius >= 0, errNegativeRadius)
	q.unit = parseUnit(p)
	q.area.Radius = radius * q.unit
}

func (q *query) parseBox(p *engine.Parser) {
	width, height := p.FloatOr(errWidth), p.FloatOr(errHeight)
	p.Require(width >= 0 && height >= 0, errNegativeBox)
	q.unit = parseUnit(p)
	q.area.Box, q.area.Width, q.area.Height = true, width*q.unit, height*q.unit
}

// parseOption takes one of the options that all searches have.
func (q *query) parseOption(p *engine.Parser) {
	switch {
	case p.Word("WITHDIST"):
		q.details |= withDistance
	case p.Word("WITHHASH"):
		q.details |= withHash
	case p.Word("WITHCOORD"):
		q.details |= withPoint
	case p.Word("ASC"):
		q.order = 1
	case p.Word("DESC"):
		q.order = -1
	case p.Word("ANY"):
		q.any = true
	case p.Option("COUNT"):
		q.count = p.Int()
		p.Require(q.count > 0, errCount)
	default:
		p.Fail(engine.ErrSyntax)
	}
}

func georadius(c *engine.Call) error {
	var q query
	p := q.open(c, 1)
	q.area.Center = parsePoint(&p)
	q.parseRadius(&p)
	return q.finishRadius(c, &p)
}

func georadiusbymember(c *engine.Call) error {
	var q query
	p := q.open(c, 1)
	if q.parseMember(&p); q.source.Exists() {
		q.parseRadius(&p)
	} else {
		p.Take(2) // Redis does not read the radius for a missing key.
	}
	return q.finishRadius(c, &p)
}

func (q *query) finishRadius(c *engine.Call, p *engine.Parser) error {
	for mayStore := c.Command().Flags&engine.Write != 0; p.More(); {
		if distance := mayStore && p.Option("STOREDIST"); distance || mayStore && p.Option("STORE") {
			q.destination, q.storesDistance = p.Index(), distance
			p.Bytes()
		} else {
			q.parseOption(p)
		}
	}
	p.Require(q.destination == 0 || q.details == 0, errRadiusDetails)
	return q.run(c, p, "georadiusstore")
}

func geosearch(c *engine.Call) error      { return search(c, 0) }
func geosearchstore(c *engine.Call) error { return search(c, 1) }

// search has its source after the destination, whose index is 0 if there is none.
func search(c *engine.Call, destination int) error {
	q := query{destination: destination}
	p := q.open(c, destination+1)
	var fromMember, fromPoint, byRadius bool
	for p.More() {
		switch {
		case !fromPoint && p.Option("FROMMEMBER"):
			q.parseMember(&p)
			fromMember = true
		case !fromMember && p.Left() > 2 && p.Word("FROMLONLAT"):
			q.area.Center, fromPoint = parsePoint(&p), true
		case !q.area.Box && p.Left() > 2 && p.Word("BYRADIUS"):
			q.parseRadius(&p)
			byRadius = true
		case !byRadius && p.Left() > 3 && p.Word("BYBOX"):
			q.parseBox(&p)
		case destination > 0 && p.Word("STOREDIST"):
			q.storesDistance = true
		default:
			q.parseOption(&p)
		}
	}
	p.Require(destination == 0 || q.details == 0, errSearchDetails)
	if !fromMember && !fromPoint {
		p.Fail(resp.Errorf("exactly one of FROMMEMBER or FROMLONLAT can be specified for %s", c.Args[0]))
	}
	if !byRadius && !q.area.Box {
		p.Fail(resp.Errorf("exactly one of BYRADIUS and BYBOX can be specified for %s", c.Args[0]))
	}
	return q.run(c, &p, "geosearchstore")
}
