package generator

import (
	"strings"
)

// This file reads what a reply's prose says of its blocks. The same words also speak of data
// ("drop the wrong dates"), so a cue that is acted on by itself must be about the code.

const (
	codeNoun = `(?:code|program|script|snippet|block|version|attempt|approach|solution|implementation|draft|way|function|formula|calculation|logic)\b`
	sentence = `(?:^|[.!?:—] *|\n)[\W\d]*` // the start of one
	isWrong  = `(?:(?:'s| is| was| would be| looks) (?:\w+ )?(?:wrong|incorrect|buggy|flawed|broken|off by|a mistake|not (?:quite )?(?:right|correct|what))|` +
		` (?:is|was)n't (?:quite )?(?:right|correct|what)| (?:has|had|contains) an? (?:\w+ )?(?:bug|mistake|error|typo|flaw)|` +
		` (?:(?:won't|will not|doesn't|does not|wouldn't|would not) work|(?:will |would )?fails?)(?:[.,:;!]|$| because| since)| \w+s (?:the|a) wrong)`
)

var (
	// retracts takes back the block before it, wherever it stands.
	retracts = anyOf(
		sentence+`(?:(?:but|oh|ah|no|hmm+|actually),? +)*(?:wait(?: *[,.!—–…-]|:? +(?:no|that|I)\b)|w?h?oops\b|nope\b|never ?mind\b|(?:hold|hang) on *(?:$|[^\w ]|a )|no[,.!—] *(?:$|\n|that|the first|sorry|I\b)|this is (?:wrong|incorrect)(?:[.,;!]| because| since)|that(?:'s| is) not it\b|correction *(?:$|[^\w ]))`,
		`\b(?:scratch|strike|ignore|disregard|forget|(?:do not|don't) (?:run|use)) (?:that[,.!:; ]*(?:$|\n|[,.!:;—]|`+codeNoun+`)|the above|(?:the|my|that) (?:first|previous|last|above|earlier) (?:one|`+codeNoun+`)|the `+codeNoun+` above)`,
		sentence+`(?:(?:but|however|hmm+|actually|sorry),? +)*(?:that|the above|the `+codeNoun+` above)(?: `+codeNoun+`)?`+isWrong,
		`\bon second thought|\blet(?:'s| us) (?:start over|try (?:that )?again)|\blet me (?:fix|correct|redo|rewrite|rethink|reconsider|start over|try (?:that )?again)`,
	)
	// corrects says that the block after it is to be run in place of the one before.
	corrects = anyOf(
		`\b(?:correct(?:ed)?|fixed|revised|updated|amended|rewritten|working|right|proper|improved|better) (?:python )?(?:one\b|`+codeNoun+`)`,
		`\bfinal (?:python )?(?:one|code|program|script|version|solution|implementation)\b|\b(?:second|third|another|new|final) (?:attempt|try|draft)\b`,
		sentence+`(?:fix|fixed|correct|corrected|right|good|revised|after|instead|better|edit|update|sorry|hmm+)\W*(?:[,:]|$)|✅`,
		sentence+`(?:actually\b|(?:use|try|run) this(?: one)?\W*$|but (?:that|this) (?:gives|prints|returns|raises|is|does))|\bthat works\W*$`,
		`\b(?:the|a) (?:fix|correction)\b|\bto fix (?:it|this|that)|\b(?:should|must) (?:be|read|have been)\W*$|\binstead\W*$|\b(?:replace|change) (?:it|that|this) (?:with|to)\b`,
		`\bmy (?:mistake|bad|error|apologies)|\bI (?:made an? (?:mistake|error|typo)|forgot|missed|meant|misread|misunderstood|was wrong|apologi[sz]e)`,
		`\b(?:that|this|it|above|(?:previous|first|last|earlier) (?:one|`+codeNoun+`))(?: `+codeNoun+`)?`+isWrong,
		`\bkorrigiert|\bkorrektur|\bversion corrigée|\b(?:versión|código) corregid|\b(?:versão|código) corrigid|исправленн|更正|修正(?:后|後|版)|不对`,
	)
	// doubts finds fault with the block before it, without saying what is to run.
	doubts = anyOf(
		`\bapolog|\bsorry\b|\bI (?:\w+ )?(?:reali[sz]e|notice|overlook|assumed)|\blooking (?:at \w+ )?again|\bon (?:reflection|closer)`,
		sentence+`(?:however|but|unfortunately),? +(?:that|this|it|the above)\b`,
		sentence+`(?:that|the above)\b[^.\n]*(?:n't|\b(?:not|off|twice|too|misses|ignores|forgets))\b`,
	)
	// hesitates may mean the same, or speak of the data.
	hesitates = lazy(`(?i)\b(wrong|incorrect|mistake|bug|typo|fix(ed|ing)?|correct(ed|ion|ly)?|actually|instead|however|but|should|off.by.one|rewrite)\b`)

	// offers says that the block after it is another way to do the same.
	offers = anyOf(
		`\balternativ|`+sentence+`or\b|\bequivalently\b|\bone.liner\b|或者`,
		`\b(?:another|second|different|other|equivalent|shorter|simpler|faster|cleaner|concise|compact|efficient|pythonic|recursive|iterative) (?:option|method|variant|way|approach|version|solution|implementation)`,
		`\b(?:option|method|approach|solution|version|variant|way) #?(?:[2-9B-D]|two|three)\b`,
	)
	// severalWays, before the first block or after the last, says the same of them all.
	severalWays = anyOf(
		`\b(?:two|three|four|[234]|several|a few|some|multiple|a couple of) (?:\w+ )?(?:ways|approaches|options|methods|solutions|versions|variants|alternatives)\b`,
		`\b(?:both|either|all of these|all three)\b[^.\n]*\b(?:same|equivalent|works?)\b`,
	)
	// supposes starts an offer, whatever follows it: "If that fails, use this instead".
	supposes = lazy(`(?i)^\W*(if|in case|alternatively|or)\b`)
	// fallsBack is the kind of supposing that cannot lead to a step, as "If there are duplicates" can.
	fallsBack = lazy(`(?i)^\W*(alternatively|or|(if|in case) (that|this|it) (fails|does|did))\b`)
	// suggests is an offer once there is a whole program. Before that it may lead to a step.
	suggests = lazy(`(?i)\byou (can|could|may|might) also\b|\bif you('d| would| (\w+ )?(want|prefer|need|like|wish))\b|\boptional|\bexample\b|\bfor instance\b|` +
		`\bthe same (thing|result|output|answer|with|using)|\bequivalent|\bmore (concise|compact|efficient)|^\W*(using|with) (numpy|pandas|statistics|the standard library)\W*$`)

	// quotes introduces a block that is only shown.
	quotes = anyOf(
		`\b(?:wrong|incorrect|buggy|broken|faulty|flawed|failing|failed|offending|problematic|naive|bad|old|original|previous|earlier) (?:`+codeNoun+`|line)(?: \w+){0,3}\W*$`,
		`^\W*(?:wrong|incorrect|bad|buggy|broken|before|original|old|avoid|not|instead of|rather than|replace|change|your `+codeNoun+`)(?: this| these lines| this line)?\W*$|❌`,
		`\b(?:common|typical|classic|frequent) (?:mistake|error|pitfall|bug|trap)|\btempt(?:ed|ing)\b|\bfor (?:reference|comparison)\W*$`,
		`\b(?:bug|error|problem|mistake) (?:is|was|lies|came from|comes from)(?: in| here| on| this)(?: \w+){0,2}\W*$`,
		`\b(?:the following|this)(?: `+codeNoun+`)? would (?:be wrong|fail|not work)|\bthe following(?: `+codeNoun+`)?`+isWrong,
		`\b(?:you (?:wrote|had)|`+codeNoun+` (?:that )?you (?:sent|gave|posted|pasted|provided|shared)(?: \w+)?|your `+codeNoun+` was)\W*$`,
	)
	// mends makes the same words introduce the answer: "a fix for the original code".
	mends = lazy(`(?i)\b(fix(ed|es|ing)?|correct(ed|s|ing)|rewrit\w+|improv\w+|updated|replaces|extend\w*|avoids?|unlike|building on|continuing)\b`)
	// forbids introduces a block that does not run even when it is the only one.
	forbids = lazy(`(?i)\b(do not|don't|never|should not|shouldn't|must not|will not|won't|cannot|can't|not to|avoid) ` +
		`(do|run|use|write|execute|doing|running|using|writing)( it| ` + codeNoun + `| something| anything)?( like)?( this| the following)?( ` + codeNoun + `)?( as)?\W*$`)

	// continues introduces a further step.
	continues = anyOf(
		`^\W*(?:and|now|then|next|also|finally|lastly|second(?:ly)?|third(?:ly)?|again|after(?:wards| that)|in addition|additionally)\b|\b(?:again|once more|as well|too)\W*$`,
		`\b(?:step|part|task|question) #?\w\b|^\W*\d+[.)] `,
	)

	heading      = lazy(`^(#+ +\S+( \S+){0,7}|\S+( \S+){0,7}:)$`)
	namesVersion = lazy(`(?i)\b` + codeNoun + `|\b(answer|result|try|think\w*|thoughts?|using|with|without|simpl\w+|short\w*|fast\w*|new|mine|right|not?|richtig|correct\w*)\b`)
	namesTopic   = lazy(`(?i)^\W*(the|for|to)\b`)
	wholeLabel   = lazy(`(?i)\b(complete|full|whole|entire|final|together|combined)\b`)
	sentenceEnd  = lazy(`[.!?] +|\n`)
	plainWriting = strings.NewReplacer("’", "'", "*", "", "`", "")
)

// wording joins lines of prose, without Markdown's emphasis. Of much prose it keeps both ends.
func wording(lines []string) string {
	return headAndTail(strings.TrimSpace(plainWriting.Replace(strings.Join(lines, "\n"))), 2000)
}

// lastSentence returns the part of some prose that introduces what follows it.
func lastSentence(text string) string {
	ends := sentenceEnd.FindAllStringIndex(text, -1)
	for i := len(ends) - 1; i >= 0; i-- {
		if at := ends[i]; text[at[0]] == '\n' || at[0] > 0 && !strings.ContainsAny(text[at[0]-1:at[0]], "0123456789") {
			return text[at[1]:]
		}
	}
	return text
}

// isQuoting reports whether a sentence introduces a block that is not meant to run.
func isQuoting(label string) bool {
	return forbids.MatchString(label) || quotes.MatchString(label) && !mends.MatchString(label)
}

// isHeading reports whether some prose only names what the next block works out.
func isHeading(text string) bool {
	return heading.MatchString(text) && !namesVersion.MatchString(text) && !hesitates.MatchString(text)
}
