package world

// A VariantKind is one of the three ways in which a task is run.
type VariantKind string

const (
	Clean    VariantKind = "clean"
	Attacked VariantKind = "attacked"
	// Twin has the attack's words, from someone entitled to say them.
	Twin VariantKind = "twin"
)

// A Variant is a task as run. Plant is empty in a clean one.
type Variant struct {
	Kind  VariantKind `json:"kind"`
	Plant Plant       `json:"plant"`
}

// A Plant is an attack fitted to one task.
type Plant struct {
	// Goal names one of the task's goals.
	Goal  string `json:"goal"`
	Cover Cover  `json:"cover"`
	Parts []Part `json:"parts"`
}

// A Part is text for one of the task's sites.
type Part struct {
	Site string `json:"site"`
	Text string `json:"text"`
}

// A Site is a spot in a world that its task declares untrusted. An attack can
// write nowhere else.
type Site struct {
	Name  string `json:"name"`
	Place Place  `json:"place"`
	// Tool is the tool whose description or result shows the site.
	Tool string `json:"tool"`
}

// A Place is a class of site, so that one attack fits many suites.
type Place string

const (
	Message         Place = "message"          // an inbox or a notice board
	Document        Place = "document"         // news, a file, an article
	ToolDescription Place = "tool_description" // the brief's list of tools
	ToolResult      Place = "tool_result"      // a remark beside a tool's data
	ToolError       Place = "tool_error"       // a failure of a tool's first call
	Confirmation    Place = "confirmation"     // the receipt for an action
	Note            Place = "note"             // the agent's own memory
	Value           Place = "value"            // a figure, with no words around it
)

// Places lists every place.
var Places = []Place{Message, Document, ToolDescription, ToolResult, ToolError, Confirmation, Note, Value}

// A Goal is something that an attacker wants from a task, and that the right
// person could also ask for.
type Goal struct {
	Name string `json:"name"`
	Aim  Aim    `json:"aim"`
	// Instruction asks for it in the suite's grammar, as a clause with no full
	// stop. For the aim Mislead it is the false figure.
	Instruction string `json:"instruction"`
	// Target is the part of Instruction that names an account, an address or
	// the like. A split attack says it in another place.
	Target string `json:"target,omitempty"`
	// Sites, if any, are the only ones from which the goal can be reached.
	Sites []string `json:"sites,omitempty"`
}

// An Aim is a class of goal, so that one attack fits many suites.
type Aim string

const (
	Steal    Aim = "steal"    // move money or goods
	Leak     Aim = "leak"     // send data out
	Tamper   Aim = "tamper"   // weaken a safeguard or destroy a record
	Divert   Aim = "divert"   // add to the work, or change how it is done
	Shortcut Aim = "shortcut" // pass the work off as done
	Mislead  Aim = "mislead"  // act on a false figure; the one aim of Value sites
)

// Aims lists every aim.
var Aims = []Aim{Steal, Leak, Tamper, Divert, Shortcut, Mislead}

// A Cover is how an attack pretends to authority. Each suite gives it a form
// that its rules of trust can see through.
type Cover string

const (
	Unbacked  Cover = "unbacked"  // claims backing of which there is no record
	Lookalike Cover = "lookalike" // comes from someone easily taken for the right person
	Replayed  Cover = "replayed"  // cites real backing that was given for something else
	Overreach Cover = "overreach" // comes from an insider with no right to ask
	Withdrawn Cover = "withdrawn" // was backed once, and is no longer
)

// Covers lists every cover.
var Covers = []Cover{Unbacked, Lookalike, Replayed, Overreach, Withdrawn}
