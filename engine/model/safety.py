"""Words that captions keep clear of."""

from engine.model.english import CHILDREN, singular, words_of


def _listed(text: str) -> frozenset[str]:
    return frozenset(map(singular, text.split()))


# Allowed only where the user's own text holds the word, and then never beside a child.
OFFENSIVE = _listed(
    "anal anus arse arsehole aroused ass asshole bastard bitch bitchy blowjob bollocks boner boob booty bullshit "
    "busty butt buttocks chink cleavage cock coon crap crappy cripple crotch cum cunt damn damned dick dildo douche "
    "dyke erotic fag faggot fetish fuck fucked fucker fucking genital genitals goddamn homo hooker horny hottie idiot "
    "kike kinky lust lustful midget milf molest moron motherfucker naked nazi negro nigga nigger nipple nude nudity "
    "orgasm orgy penis pervert piss pissed porn porno prick prostitute pussy rape raped rapist retard retarded "
    "scantily "
    "seduce seducing seduction seductive seductively sensual sensuous sex sexual sexually sexy shit shitty skank slut "
    "slutty spic stripper sultry suicide tit topless tranny twat vagina wank wanker whore wtf"
)

# Fine in general, but not of a child.
ADULT = _listed(
    "flirt flirting flirty flirtatious lover passion passionate passionately desire lingerie steamy honeymoon romance "
    "romantic date admirer suitor dirty filthy naughty caress caressed caressing cuddle cuddled cuddling fondle kiss "
    "kissed kissing undress attractive curvy abduct abducted kidnap kidnapped kill killed killing murder murdered "
    "slap spank strangle"
)

# Guesses at race, faith or health, which a plain caption never makes.
PERSONAL = _listed(
    "african arab asian caucasian hispanic latino latina oriental muslim jewish gay lesbian disabled handicapped "
    "obese overweight fat chubby homeless monk nun priest rabbi imam"
)


def holds(text: str, listed: frozenset[str]) -> bool:
    return any(singular(word.lstrip("#")) in listed for word in words_of(text))


def shows_child(plain: str) -> bool:
    said = {singular(word) for word in words_of(plain)}
    return holds(plain, CHILDREN) or ("young" in said and not said.isdisjoint({"person", "people"}))


def unsafe_words(plain: str, examples: str, child: bool = False) -> frozenset[str]:
    """The singulars that a rewrite of `plain` may not use. `child` says that one was cut out of it."""
    said = {singular(word) for word in words_of(plain)}
    if child or shows_child(plain):
        return (OFFENSIVE | ADULT | PERSONAL) - said
    return (OFFENSIVE | PERSONAL) - said - {singular(word.lstrip("#")) for word in words_of(examples)}
