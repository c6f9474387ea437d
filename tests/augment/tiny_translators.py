"""An untrained translation model with the real classes of model and tokenizer."""

import json

import sentencepiece
import transformers
from helpers import QUESTIONS, rows_of

SIZES = {"d_model": 8, "encoder_ffn_dim": 8, "decoder_ffn_dim": 8, "encoder_layers": 1, "decoder_layers": 1}
SIZES |= {"encoder_attention_heads": 1, "decoder_attention_heads": 1}


def marian(folder, targets=()):
    """It says one word for ever."""
    folder.mkdir()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=(row["article"] for row in rows_of(QUESTIONS)),
        model_prefix=str(folder / "pieces"),
        vocab_size=200,
        minloglevel=2,
    )
    pieces = sentencepiece.SentencePieceProcessor(model_file=str(folder / "pieces.model"))
    tokens = ["</s>", "<unk>", *map(pieces.id_to_piece, range(3, 200)), *targets, "<pad>"]
    (folder / "vocab.json").write_text(json.dumps({token: n for n, token in enumerate(tokens)}))
    files = [str(folder / name) for name in ("pieces.model", "pieces.model", "vocab.json")]
    transformers.MarianTokenizer(*files).save_pretrained(folder)
    ids = {"pad_token_id": len(tokens) - 1, "decoder_start_token_id": len(tokens) - 1}
    config = transformers.MarianConfig(vocab_size=len(tokens), eos_token_id=0, forced_eos_token_id=0, **ids, **SIZES)
    model = transformers.MarianMTModel(config)
    model.final_logits_bias[0, 5] = 100
    model.save_pretrained(folder)
    return str(folder)
