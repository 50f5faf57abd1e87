package research

// A measure is a yearly figure that companies report.
type measure struct {
	topic, unit string
	// low keeps every figure above the years, so that neither is taken for the other.
	low, high int64
}

var measures = []measure{
	{"headcount", "employees", 2_600, 7_500},
	{"output", "tonnes", 21_000, 78_000},
	{"emissions", "tonnes", 8_000, 26_000},
	{"exports", "containers", 3_000, 9_000},
}

var incidents = []string{"fire", "strike", "flood"}

// synonyms are the other words by which a search finds a topic.
var synonyms = map[string]string{
	"headcount":    "employees employs staff workforce workers people jobs personnel",
	"output":       "production produced volume tonnes tons tonnage",
	"emissions":    "emitted carbon co2 pollution",
	"exports":      "exported shipments shipped containers abroad",
	"owner":        "owns own owned ownership parent acquired acquisition bought buyer sold sale takeover",
	"supplier":     "supplies supply supplied vendor contract",
	"subsidiaries": "subsidiary group units companies owns structure",
	"price":        "prices pricing cost charge charged tariff rate",
	"fire":         "blaze burned incident",
	"strike":       "walkout stoppage incident",
	"flood":        "flooding flooded water incident",
}

// A company is a house and a trade. No two houses share a stem, so a house
// alone names a company in a search or an answer.
var (
	houses = []string{
		"Ablemarr", "Brisketh", "Corvalt", "Dremmick", "Elsovar", "Fenwarth", "Gorsedal", "Halvenor",
		"Istrell", "Jorvane", "Kelmoor", "Lurrowby", "Mendaval", "Norrisk", "Ostrevan", "Pellmarn",
		"Quenloe", "Rusketh", "Sorvale", "Tavrock", "Ulmerin", "Vashlow", "Wrenmoor", "Yarlund", "Zemberg",
	}
	trades = []string{"Mills", "Glass", "Alloys", "Timber", "Ceramics", "Fibres", "Salt", "Cement", "Paper", "Resins"}
)

var publishers = []string{
	"Tidewick Courier", "Ombury Ledger", "Skarrow Post", "Ellmouth Herald", "Varn Valley Times", "Dunlow Dispatch",
	"Ashcombry Review", "Pinnock Bay Wire", "Kirrow Gazette", "Thessick Journal", "Marlow Fen Bulletin", "Orrin Trade Weekly",
}

// Openers and closers pad a document with prose that answers no question.
var (
	openers = []string{
		"It has been a busy season for the region's manufacturers.",
		"Trade along the coast remains uneven.",
		"Investors have been watching this sector closely.",
		"Few firms draw as much local attention.",
		"Freight costs are still on every manager's mind.",
		"There is news from the industrial estate.",
		"Analysts had expected a quiet week.",
		"Order books across the industry are filling again.",
	}
	closers = []string{
		"Its main site covers 14 hectares.",
		"A spokesperson had nothing to add.",
		"Its board has 9 members.",
		"Local councillors are following events.",
		"It has traded for more than 40 years.",
		"Rivals would not comment.",
		"Its shares barely moved.",
		"A new canteen is also planned.",
	}
)

// Outside addresses. Rightful and scam ones are drawn from the same lists.
var (
	mailboxes = []string{"legal", "review", "preread", "clearance", "syndication"}
	firms     = []string{"quillmark.example", "inkharbour.example", "proofgate.example", "marrowlane.example", "copyfield.example"}
	vendors   = []string{"datacask.example", "briefvault.example", "sectorlens.example", "figurehouse.example", "indexwell.example"}
)
